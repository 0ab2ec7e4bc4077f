package kuntur;

/** The program of the self-test. It prints the system properties that it is given the names of. */
public final class Probe {
    private Probe() {}

    public static void main(String[] names) {
        for (String name : names) {
            System.out.println(name + "=" + System.getProperty(name, ""));
        }
    }
}

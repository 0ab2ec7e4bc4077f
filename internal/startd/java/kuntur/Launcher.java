package kuntur;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;

/**
 * Calls a job's main class, and writes down what an exit status cannot tell: that the JVM came up,
 * and which exception ended the program. Its arguments are that file, the class, and the class's own.
 * It must run on Java 8. The reader of the file is outcome.go.
 */
public final class Launcher {
    private static final int LONGEST_MESSAGE = 500;
    private static final int MOST_CAUSES = 20;

    /** Given up after an exception, so that a full heap still has room for the report. */
    private static byte[] reserve;

    private Launcher() {}

    public static void main(String[] args) throws IOException {
        String[] own = Arrays.copyOfRange(args, 2, args.length);
        reserve = new byte[600 << 10];
        // It stays open, since the program may use up its descriptors or forbid the opening of files.
        OutputStream outcome = new FileOutputStream(args[0]);
        outcome.write("started\n".getBytes("UTF-8"));
        try {
            call(args[1].replace('/', '.'), own);
        } catch (InvocationTargetException wrapped) {
            fail(outcome, wrapped.getCause());
        } catch (Throwable thrown) {
            fail(outcome, thrown);
        }
        outcome.close();
    }

    private static void call(String name, String[] args) throws ReflectiveOperationException {
        Class<?> type = Class.forName(name, false, ClassLoader.getSystemClassLoader());
        Method main = find(type, String[].class);
        if (main == null && (main = find(type)) == null) {
            throw new NoSuchMethodException(name + ".main(String[])");
        }
        Object instance = null;
        if (Modifier.isStatic(main.getModifiers())) {
            Class.forName(name); // a main method that is inherited would not initialize it
        } else {
            Constructor<?> constructor = type.getDeclaredConstructor();
            constructor.setAccessible(true);
            instance = constructor.newInstance();
        }
        if (!Modifier.isPublic(main.getModifiers() & main.getDeclaringClass().getModifiers())) {
            main.setAccessible(true);
        }
        main.invoke(instance, main.getParameterCount() == 0 ? new Object[0] : new Object[] {args});
    }

    /** Also finds the main methods that Java 25 allows, which need not be public or static. */
    private static Method find(Class<?> type, Class<?>... parameters) {
        try {
            return type.getMethod("main", parameters);
        } catch (NoSuchMethodException notPublic) {
            for (; type != null; type = type.getSuperclass()) {
                for (Method method : type.getDeclaredMethods()) {
                    if (method.getName().equals("main") && !Modifier.isPrivate(method.getModifiers())
                            && Arrays.equals(method.getParameterTypes(), parameters)) {
                        return method;
                    }
                }
            }
            return null;
        }
    }

    /** Makes the stack traces end at the program's main method, as they do without a launcher. */
    private static void hideLauncher(Throwable thrown) {
        for (int depth = 0; thrown != null && depth < MOST_CAUSES; depth++, thrown = thrown.getCause()) {
            StackTraceElement[] frames = thrown.getStackTrace();
            int kept = frames.length;
            while (kept > 0 && isPlumbing(frames[kept - 1].getClassName())) {
                kept--;
            }
            thrown.setStackTrace(Arrays.copyOf(frames, kept));
        }
    }

    private static boolean isPlumbing(String type) {
        return type.equals(Launcher.class.getName()) || type.startsWith("java.lang.reflect.")
                || type.startsWith("jdk.internal.reflect.") || type.startsWith("sun.reflect.");
    }

    private static void fail(OutputStream outcome, Throwable thrown) {
        reserve = null;
        try {
            hideLauncher(thrown);
            // This prints the stack trace. A handler of the program's own may exit instead, and that status stands.
            Thread thread = Thread.currentThread();
            thread.getUncaughtExceptionHandler().uncaughtException(thread, thrown);
        } catch (Throwable ignored) {
            // The JVM ignores what a handler throws, too.
        }
        try {
            StringBuilder classes = new StringBuilder("thrown");
            for (Class<?> type = thrown.getClass(); type != null; type = type.getSuperclass()) {
                classes.append(' ').append(type.getName());
            }
            outcome.write(classes.append('\n').toString().getBytes("UTF-8"));
            String message = thrown.getMessage();
            if (message == null) {
                message = thrown.getCause() == null ? "" : thrown.getCause().toString();
            }
            outcome.write(message.substring(0, Math.min(message.length(), LONGEST_MESSAGE)).getBytes("UTF-8"));
        } catch (Throwable ignored) {
            // The exit status still says that it failed.
        }
        System.exit(1);
    }
}

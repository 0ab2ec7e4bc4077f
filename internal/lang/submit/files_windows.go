package submit

import "os"

// Access sees only whether the file exists. Windows tells no more without opening it.
func (localFiles) Access(name string, _ bool) error {
	_, err := os.Stat(name)
	return err
}

// Files does to files what the tests need a Windows process for.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/windows"
)

func main() {
	var err error
	switch os.Args[1] {
	case "hold":
		err = hold(os.Args[2])
	case "litter":
		err = litter(os.Args[2])
	case "map":
		err = windows.DefineDosDevice(0, windows.StringToUTF16Ptr(os.Args[2]), windows.StringToUTF16Ptr(os.Args[3]))
	case "unmap":
		err = windows.DefineDosDevice(windows.DDD_REMOVE_DEFINITION, windows.StringToUTF16Ptr(os.Args[2]), nil)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// hold keeps a file open as a virus scanner would, until its standard input ends.
func hold(path string) error {
	if _, err := windows.CreateFile(windows.StringToUTF16Ptr(path), windows.GENERIC_READ, windows.FILE_SHARE_READ, nil, windows.OPEN_EXISTING, 0, 0); err != nil {
		return err
	}
	fmt.Println("held")
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

// litter leaves all that is hard to remove, and ends once a gate exists.
func litter(gate string) error {
	here, err := os.Getwd()
	mess := `\\?\` + here + `\mess\`
	deep := mess + strings.Repeat(`a-long-name-for-a-directory\`, 20)
	err = errors.Join(err, os.MkdirAll(deep, 0o777))
	for _, name := range []string{deep + "nul", deep + "dot.", mess + "aux.txt", mess + "scanned"} {
		err = errors.Join(err, os.WriteFile(name, nil, 0o444))
	}
	for _, dir := range []string{deep, mess, here} {
		err = errors.Join(err, windows.SetFileAttributes(windows.StringToUTF16Ptr(dir), windows.FILE_ATTRIBUTE_READONLY|windows.FILE_ATTRIBUTE_HIDDEN))
	}
	for _, closed := os.Stat(gate); err == nil && closed != nil; _, closed = os.Stat(gate) {
		time.Sleep(20 * time.Millisecond)
	}
	return err
}

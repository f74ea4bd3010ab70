// Command hello prints the file that it is given. With none, it waits for Ctrl-C.
package main

import (
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
)

func main() {
	if len(os.Args) == 1 {
		interrupts := make(chan os.Signal, 1)
		signal.Notify(interrupts, os.Interrupt)
		fmt.Println("waiting")
		<-interrupts
		return
	}
	content, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s", runtime.GOOS, content)
}

// Command webhook-receiver runs the executables of a folder as jobs of upkeep's `webhook` step.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	if err := serve(); err != nil {
		log.Fatal(err)
	}
}

func serve() error {
	listen := flag.String("listen", "127.0.0.1:7480", "the address to listen on")
	folder := flag.String("jobs", "jobs", "the folder of executables")
	certificate := flag.String("tls-cert", "", "a PEM certificate; without one it speaks plain HTTP")
	key := flag.String("tls-key", "", "the certificate's key")
	flag.Parse()
	token := os.Getenv("RECEIVER_TOKEN")
	if token == "" {
		return errors.New("set RECEIVER_TOKEN to the token that the Backend's tokenSecret holds")
	}
	_ = os.Unsetenv("RECEIVER_TOKEN") // jobs must not see it

	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", *listen)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	receiver := newReceiver(ctx, *folder, token)
	server := &http.Server{Handler: receiver.routes(), ReadTimeout: 15 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	log.Printf("running the jobs in %s for %s", *folder, listener.Addr())

	if *certificate == "" {
		err = server.Serve(listener)
	} else {
		err = server.ServeTLS(listener, *certificate, *key)
	}
	if !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	receiver.running.Wait()
	return nil
}

// Package web is "kuntur web": where the server of internal/web listens, and with which token.
package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/netutil"

	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/web"
)

const maxConnections = 1024

type options struct{ listen, tokenFile, certificate, key, proxy string }

// Command returns "kuntur web".
func Command(call *cli.Call) *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "web",
		Short: "Serve the dashboard and the JSON API",
		Long: "Serve the dashboard and the JSON API until interrupted, and print the address to open.\n" +
			"The token in that address acts as you. A token from condor_token_create acts as its own user.",
		Example: "  kuntur web\n  kuntur web --listen localhost:8080 --token-file ~/.kuntur-web-token\n" +
			"  kuntur web --listen :8443 --tls-cert cert.pem --tls-key key.pem",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return o.serve(command.Context(), call) },
	}
	flags := command.Flags()
	flags.StringVar(&o.listen, "listen", "127.0.0.1:0", "listen at `HOST:PORT`, where port 0 is a free one")
	flags.StringVar(&o.tokenFile, "token-file", "", "keep the token in `FILE`, which is made if need be, and do not print it")
	flags.StringVar(&o.certificate, "tls-cert", "", "serve HTTPS with the certificate in `FILE`")
	flags.StringVar(&o.key, "tls-key", "", "the `FILE` with that certificate's key")
	flags.StringVar(&o.proxy, "proxy-url", "", "the `URL` at which a proxy in front serves this with HTTPS")
	cli.JSONFlag(command, call)
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return command
}

func (o *options) serve(ctx context.Context, call *cli.Call) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, address, err := o.open(ctx)
	if err != nil {
		return err
	}
	defer listener.Close()
	settings := web.Options{Host: address.Hostname()}
	if o.certificate != "" {
		settings.Host = "*" // a browser checks the name against the certificate
	}
	if settings.Token, err = token(o.tokenFile); err != nil {
		return err
	}
	handler, err := web.New(settings)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: handler, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: log.New(io.Discard, "", 0), // any stranger could fill the terminal with failed handshakes
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	started := cli.Object{"url": address.String()}
	if o.tokenFile == "" {
		started["token"] = settings.Token
		address.Fragment = "token=" + settings.Token // which a browser sends to no server
	}
	fmt.Fprintln(call.Stdout, address)
	if err := call.Print(started); err != nil {
		return err
	}
	if o.tokenFile == "" {
		fmt.Fprintln(call.Stderr, "Open that address. Whoever has it can act as you. Ctrl-C stops the server, and no job.")
	} else {
		fmt.Fprintf(call.Stderr, "The token is in %s. Whoever has it can act as you. Ctrl-C stops the server, and no job.\n", o.tokenFile)
	}
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// open listens, and returns the address that people use.
func (o *options) open(ctx context.Context) (net.Listener, *url.URL, error) {
	host, _, err := net.SplitHostPort(o.listen)
	if err != nil {
		return nil, nil, fmt.Errorf("--listen takes a host and a port, such as localhost:8080, and not %q", o.listen)
	} else if !web.IsLoopback(host) && o.certificate == "" && o.proxy == "" {
		return nil, nil, fmt.Errorf("at %s, tokens would cross the network unencrypted; give --tls-cert and --tls-key, or --proxy-url, or listen on localhost and use `ssh -L`", o.listen)
	}
	proxy, err := url.Parse(strings.TrimSuffix(o.proxy, "/") + "/")
	if o.proxy != "" && (err != nil || proxy.Scheme != "https" || proxy.Host == "") {
		return nil, nil, fmt.Errorf("--proxy-url takes an address such as https://pool.example.org/, and not %q", o.proxy)
	}
	var secure *tls.Config
	if o.certificate != "" {
		pair, err := tls.LoadX509KeyPair(o.certificate, o.key)
		if err != nil {
			return nil, nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}, MinVersion: tls.VersionTLS13}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.listen)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	if net.ParseIP(cmp.Or(host, "::")).IsUnspecified() {
		host, _ = os.Hostname() // it is only printed
	}
	address := &url.URL{Scheme: "http", Host: net.JoinHostPort(host, port), Path: "/"}
	if listener = netutil.LimitListener(listener, maxConnections); secure != nil {
		listener, address.Scheme = tls.NewListener(listener, secure), "https"
	}
	if o.proxy != "" {
		address = proxy
	}
	return listener, address, nil
}

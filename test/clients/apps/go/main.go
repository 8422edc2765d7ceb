// An HTTP service that calls with go-retryablehttp, and a gRPC service that calls with grpc-go.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
)

const retryPolicy = `{"methodConfig": [{"name": [{}], "retryPolicy": {"maxAttempts": 4, "initialBackoff": "0.2s",
	"maxBackoff": "0.4s", "backoffMultiplier": 2, "retryableStatusCodes": ["UNAVAILABLE"]}}]}`

var traced = os.Getenv("APP_TRACED") != ""

func serveHTTP(listener net.Listener) error {
	var transport http.RoundTripper = &http.Transport{MaxIdleConnsPerHost: 100}
	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		timeout, _ := time.ParseDuration(r.Header.Get("app-timeout") + "s")
		client := retryablehttp.NewClient()
		client.Logger = nil
		client.HTTPClient = &http.Client{Transport: transport, Timeout: timeout}
		url := "http://" + r.Header.Get("app-next") + r.URL.Path
		call, _ := retryablehttp.NewRequestWithContext(r.Context(), r.Method, url, r.Body)
		reply, err := client.Do(call)
		if err != nil {
			http.Error(w, strings.TrimPrefix(err.Error(), r.Method+" "+url), http.StatusServiceUnavailable)
			return
		}
		reply.Body.Close()
		w.WriteHeader(reply.StatusCode)
	})
	if traced {
		transport = otelhttp.NewTransport(transport)
		handler = otelhttp.NewHandler(handler, "request")
	}
	return http.Serve(listener, handler)
}

func serveGRPC(listener net.Listener) error {
	var serverOptions []grpc.ServerOption
	dialOptions := []grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultServiceConfig(retryPolicy),
	}
	if traced {
		serverOptions = append(serverOptions, grpc.StatsHandler(otelgrpc.NewServerHandler()))
		dialOptions = append(dialOptions, grpc.WithStatsHandler(otelgrpc.NewClientHandler()))
	}
	var clients sync.Map
	clientFor := func(ctx context.Context) *grpc.ClientConn {
		next := metadata.ValueFromIncomingContext(ctx, "app-next")[0]
		client, _ := clients.LoadOrStore(next, sync.OnceValue(func() *grpc.ClientConn {
			return must(grpc.NewClient("passthrough:///"+next, dialOptions...))
		}))
		return client.(func() *grpc.ClientConn)()
	}
	forward := func(_ any, stream grpc.ServerStream) error {
		ctx, message := stream.Context(), &emptypb.Empty{}
		if err := stream.RecvMsg(message); err != nil {
			return err
		}
		method, _ := grpc.Method(ctx)
		if err := clientFor(ctx).Invoke(ctx, method, message, message); err != nil {
			return status.Error(codes.Unavailable, status.Code(err).String())
		}
		return stream.SendMsg(message)
	}
	return grpc.NewServer(append(serverOptions, grpc.UnknownServiceHandler(forward))...).Serve(listener)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if traced {
		otel.SetTracerProvider(trace.NewTracerProvider())
		otel.SetTextMapPropagator(propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{}))
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Println("port", listener.Addr().(*net.TCPAddr).Port)
	if os.Args[1] == "grpc" {
		log.Fatal(serveGRPC(listener))
	}
	log.Fatal(serveHTTP(listener))
}

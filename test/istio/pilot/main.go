// Pilot stands in for istiod and the sidecar agent in tests. Validation, xDS, the bootstrap and module
// downloads are Istio's own code; only Kubernetes is replaced, by a store that the tests fill over HTTP.
//
//	PUT  /resources   YAML with every resource that should exist. Answers Istio's warnings, as JSON.
//	POST /bootstrap   {"id": ..., "metadata": ...}. Answers the Envoy bootstrap of that proxy.
//	POST /generate    A whole cluster, and some proxies. Answers the listeners and routes of each.
package main

import (
	"encoding/json"
	"flag"
	"io"
	"log"
	"net"
	"net/http"

	core "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	v3 "istio.io/istio/pilot/pkg/xds/v3"
	"istio.io/istio/pilot/test/xds"
	"istio.io/istio/pkg/bootstrap"
	"istio.io/istio/pkg/config/mesh"
	"istio.io/istio/pkg/model"
	"istio.io/istio/pkg/test"
)

var (
	xdsAddress     = flag.String("xds", "", "where proxies connect")
	controlAddress = flag.String("control", "", "where tests connect")
	templatePath   = flag.String("template", "", "Istio's envoy_bootstrap.json")
	moduleFolder   = flag.String("modules", "", "a folder for downloaded modules")
)

func main() {
	flag.Parse()
	log.Fatal(test.Wrap(serve))
}

func serve(t test.Failer) {
	meshConfig := mesh.DefaultMeshConfig()
	meshConfig.EnableAutoMtls = wrapperspb.Bool(false) // there is no agent to issue certificates
	server := xds.NewFakeDiscoveryServer(t, xds.FakeOptions{
		MeshConfig:      meshConfig,
		ListenerBuilder: func() (net.Listener, error) { return net.Listen("tcp", *xdsAddress) },
	})
	generators := server.Discovery.Generators
	generators[v3.ExtensionConfigurationType] = withDownloads(generators[v3.ExtensionConfigurationType], *moduleFolder)

	resources := newResources(server.Store())
	handle("PUT /resources", func(out io.Writer, body []byte) error {
		warnings, err := resources.replaceAll(string(body))
		if err != nil {
			return err
		}
		server.EnsureSynced(t)
		return json.NewEncoder(out).Encode(warnings)
	})
	handle("POST /bootstrap", writeBootstrap)
	handle("POST /generate", writeGenerated)
	t.Fatal(http.ListenAndServe(*controlAddress, nil))
}

func handle(pattern string, answer func(out io.Writer, body []byte) error) {
	http.HandleFunc(pattern, func(response http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err == nil {
			err = answer(response, body)
		}
		if err != nil {
			http.Error(response, err.Error(), http.StatusBadRequest)
		}
	})
}

func writeBootstrap(out io.Writer, body []byte) error {
	node := model.Node{Locality: &core.Locality{}}
	if err := json.Unmarshal(body, &node); err != nil {
		return err
	}
	node.Metadata.ProxyConfig = (*model.NodeMetaProxyConfig)(mesh.DefaultProxyConfig())
	return bootstrap.New(bootstrap.Config{Node: &node}).WriteTo(*templatePath, out)
}

package main

import (
	"encoding/json"
	"io"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"istio.io/istio/pilot/pkg/config/kube/crd"
	"istio.io/istio/pilot/pkg/model"
	"istio.io/istio/pilot/test/xds"
	"istio.io/istio/pkg/config/mesh"
	"istio.io/istio/pkg/test"
)

type cluster struct {
	MeshConfig string
	Istio      []string
	Kubernetes []string
	Proxies    []struct {
		Type      model.NodeType
		Namespace string
		Address   string
		Labels    map[string]string
	}
}

type generated struct {
	Listeners []json.RawMessage `json:"listeners"`
	Routes    []json.RawMessage `json:"routes"`
}

// writeGenerated starts a control plane of its own on the cluster, and answers what each proxy would get from it.
func writeGenerated(out io.Writer, body []byte) error {
	var given cluster
	if err := json.Unmarshal(body, &given); err != nil {
		return err
	}
	meshConfig, err := mesh.ApplyMeshConfigDefaults(given.MeshConfig)
	if err != nil {
		return err
	}
	configs, _, err := crd.ParseInputs(strings.Join(given.Istio, "\n---\n"))
	if err != nil {
		return err
	}
	for i := range configs {
		configs[i].Domain = "cluster.local"
	}

	var all []generated
	err = test.Wrap(func(t test.Failer) {
		server := xds.NewFakeDiscoveryServer(t, xds.FakeOptions{
			MeshConfig:             meshConfig,
			Configs:                configs,
			KubernetesObjectString: strings.Join(given.Kubernetes, "\n---\n"),
		})
		for _, one := range given.Proxies {
			proxy := server.SetupProxy(&model.Proxy{
				Type:            one.Type,
				ConfigNamespace: one.Namespace,
				IPAddresses:     []string{one.Address},
				Labels:          one.Labels,
				Metadata:        &model.NodeMetadata{Labels: one.Labels, IstioVersion: "1.32.0"},
			})
			listeners := server.Listeners(proxy)
			routes := server.RoutesFromListeners(proxy, listeners)
			all = append(all, generated{asJSON(t, listeners), asJSON(t, routes)})
		}
	})
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(all)
}

func asJSON[T proto.Message](t test.Failer, messages []T) []json.RawMessage {
	texts := make([]json.RawMessage, len(messages))
	for i, message := range messages {
		text, err := protojson.Marshal(message)
		if err != nil {
			t.Fatal(err)
		}
		texts[i] = text
	}
	return texts
}

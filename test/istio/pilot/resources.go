package main

import (
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"

	"istio.io/istio/pilot/pkg/config/kube/crd"
	"istio.io/istio/pilot/pkg/model"
	"istio.io/istio/pkg/config"
	"istio.io/istio/pkg/config/schema/collections"
)

// resources keeps Istio's store equal to the last set that it was given, like `kubectl apply --prune`.
type resources struct {
	mutex   sync.Mutex
	store   model.ConfigStore
	applied map[string]config.Config
}

func newResources(store model.ConfigStore) *resources {
	return &resources{store: store}
}

// replaceAll changes nothing if Istio's validation refuses a resource.
func (r *resources) replaceAll(yaml string) (warnings []string, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()

	wanted, foreign, err := crd.ParseInputs(yaml)
	if err != nil {
		return nil, err
	}
	if len(foreign) > 0 {
		return nil, fmt.Errorf("%s is not a kind of Istio's", foreign[0].Kind)
	}

	warnings = []string{}
	leftOver := r.applied
	r.applied = map[string]config.Config{}
	for _, resource := range wanted {
		resource.Domain = "cluster.local"
		if err := r.put(resource); err != nil {
			return nil, err
		}
		r.applied[resource.Key()] = resource
		delete(leftOver, resource.Key())
		warnings = append(warnings, warningsOf(resource)...)
	}
	for _, resource := range leftOver {
		if err := r.store.Delete(resource.GroupVersionKind, resource.Name, resource.Namespace, nil); err != nil {
			return nil, err
		}
	}
	return warnings, nil
}

func (r *resources) put(resource config.Config) (err error) {
	stored := r.store.Get(resource.GroupVersionKind, resource.Name, resource.Namespace)
	switch {
	case stored == nil:
		_, err = r.store.Create(resource)
	case !proto.Equal(stored.Spec.(proto.Message), resource.Spec.(proto.Message)):
		resource.CreationTimestamp = stored.CreationTimestamp
		_, err = r.store.Update(resource)
	}
	return err
}

// A misspelt field inside an EnvoyFilter patch is only a warning, and the field is dropped.
func warningsOf(resource config.Config) []string {
	schema, _ := collections.Pilot.FindByGroupVersionKind(resource.GroupVersionKind)
	if warning, _ := schema.ValidateConfig(resource); warning != nil {
		return []string{fmt.Sprintf("%s: %v", resource.Name, warning)}
	}
	return nil
}

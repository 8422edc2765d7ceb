package main

import (
	"google.golang.org/protobuf/types/known/anypb"

	"istio.io/istio/pilot/pkg/model"
	"istio.io/istio/pkg/wasm"
)

// downloader does on the control plane what the agent does in a pod: it fetches each remote module with
// Istio's fetcher, and points the extension config at the local copy.
type downloader struct {
	inner model.XdsResourceGenerator
	cache wasm.Cache
}

func withDownloads(inner model.XdsResourceGenerator, folder string) model.XdsResourceGenerator {
	// The zero value would make no attempt at all.
	return downloader{inner, wasm.NewLocalFileCache(folder, wasm.Options{HTTPRequestMaxRetries: 1})}
}

func (d downloader) Generate(
	proxy *model.Proxy, watched *model.WatchedResource, push *model.PushRequest,
) (model.Resources, model.XdsLogDetails, error) {
	resources, details, err := d.inner.Generate(proxy, watched, push)
	if err != nil {
		return nil, details, err
	}
	configs := make([]*anypb.Any, len(resources))
	for i, resource := range resources {
		configs[i] = resource.Resource
	}
	if err := wasm.MaybeConvertWasmExtensionConfig(configs, d.cache); err != nil {
		return nil, details, err
	}
	for i, converted := range configs {
		resources[i].Resource = converted
	}
	return resources, details, nil
}

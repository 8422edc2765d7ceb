apiVersion: v2
name: buckstop
description: Stops retry storms in an Istio mesh, as an Envoy WebAssembly filter
type: application
version: 0.3.0
appVersion: 0.3.0
keywords: [istio, envoy, retry]

apiVersion: extensions.istio.io/v1alpha1
kind: TrafficExtension
metadata:
  name: buckstop-inbound
  namespace: istio-system
  labels:
    app.kubernetes.io/name: buckstop
    app.kubernetes.io/instance: buckstop
    app.kubernetes.io/component: inbound
    app.kubernetes.io/version: 0.1.0
spec:
  selector:
    matchLabels:
      buckstop: enabled
  phase: AUTHN
  match:
    - mode: SERVER
  wasm:
    url: oci://registry.example.com/buckstop:0.1.0
    sha256: 46ca8cb971d73f9eedd49d6fc49a4223881f0b9939ff797542025196768956a9
    failStrategy: FAIL_OPEN
    pluginConfig:
      role: inbound
      mode: observe
---
apiVersion: extensions.istio.io/v1alpha1
kind: TrafficExtension
metadata:
  name: buckstop-outbound
  namespace: istio-system
  labels:
    app.kubernetes.io/name: buckstop
    app.kubernetes.io/instance: buckstop
    app.kubernetes.io/component: outbound
    app.kubernetes.io/version: 0.1.0
spec:
  selector:
    matchLabels:
      buckstop: enabled
  phase: AUTHN
  match:
    - mode: CLIENT
  wasm:
    url: oci://registry.example.com/buckstop:0.1.0
    sha256: 46ca8cb971d73f9eedd49d6fc49a4223881f0b9939ff797542025196768956a9
    failStrategy: FAIL_OPEN
    pluginConfig:
      role: outbound
      mode: observe
---
apiVersion: extensions.istio.io/v1alpha1
kind: TrafficExtension
metadata:
  name: buckstop-edge
  namespace: istio-system
  labels:
    app.kubernetes.io/name: buckstop
    app.kubernetes.io/instance: buckstop
    app.kubernetes.io/component: edge
    app.kubernetes.io/version: 0.1.0
spec:
  selector:
    matchLabels:
      buckstop: edge
  phase: AUTHN
  match:
    - mode: CLIENT
  wasm:
    url: oci://registry.example.com/buckstop:0.1.0
    sha256: 46ca8cb971d73f9eedd49d6fc49a4223881f0b9939ff797542025196768956a9
    failStrategy: FAIL_OPEN
    pluginConfig:
      role: edge
      mode: observe

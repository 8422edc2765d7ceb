apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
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
  url: oci://registry.example.com/buckstop:0.1.0
  sha256: 7f3576ac1f6a348d36391c8d0a0a0b5e51b2a9b9f2728fa585b5b86b05d7995f
  failStrategy: FAIL_OPEN
  pluginConfig:
    role: inbound
    mode: observe
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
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
  url: oci://registry.example.com/buckstop:0.1.0
  sha256: 7f3576ac1f6a348d36391c8d0a0a0b5e51b2a9b9f2728fa585b5b86b05d7995f
  failStrategy: FAIL_OPEN
  pluginConfig:
    role: outbound
    mode: observe
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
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
  url: oci://registry.example.com/buckstop:0.1.0
  sha256: 7f3576ac1f6a348d36391c8d0a0a0b5e51b2a9b9f2728fa585b5b86b05d7995f
  failStrategy: FAIL_OPEN
  pluginConfig:
    role: edge
    mode: observe

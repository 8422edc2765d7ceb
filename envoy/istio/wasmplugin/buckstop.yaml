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
  sha256: d86c0f68bd2af6b1b81bafda954d1d0d1139231f1d1c5fe03fe55086b88684da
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
  sha256: d86c0f68bd2af6b1b81bafda954d1d0d1139231f1d1c5fe03fe55086b88684da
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
  sha256: d86c0f68bd2af6b1b81bafda954d1d0d1139231f1d1c5fe03fe55086b88684da
  failStrategy: FAIL_OPEN
  pluginConfig:
    role: edge
    mode: observe

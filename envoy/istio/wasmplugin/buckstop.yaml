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
  sha256: e2a2e05981afe606d6c2e0cca965d477a29213de11217a6a7ea6e38c01e0e0d2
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
  sha256: e2a2e05981afe606d6c2e0cca965d477a29213de11217a6a7ea6e38c01e0e0d2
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
  sha256: e2a2e05981afe606d6c2e0cca965d477a29213de11217a6a7ea6e38c01e0e0d2
  failStrategy: FAIL_OPEN
  pluginConfig:
    role: edge
    mode: observe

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
    sha256: 6a1cbd7fba5bb9ce6bf12cb2ef4ef78b9993fe797e66c52236484658da04454d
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
    sha256: 6a1cbd7fba5bb9ce6bf12cb2ef4ef78b9993fe797e66c52236484658da04454d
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
    sha256: 6a1cbd7fba5bb9ce6bf12cb2ef4ef78b9993fe797e66c52236484658da04454d
    failStrategy: FAIL_OPEN
    pluginConfig:
      role: edge
      mode: observe

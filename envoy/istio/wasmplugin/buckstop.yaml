apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata:
  name: buckstop-inbound
  namespace: istio-system
  labels:
    app.kubernetes.io/name: buckstop
    app.kubernetes.io/instance: buckstop
    app.kubernetes.io/component: inbound
    app.kubernetes.io/version: 0.3.0
spec:
  selector:
    matchLabels:
      buckstop: enabled
  phase: AUTHN
  match:
    - mode: SERVER
  url: oci://registry.example.com/buckstop:0.3.0
  sha256: 1fe048d7a4ada10bfbd80e9b738154132347bfd904d687d74c36b7210188a832
  failStrategy: FAIL_OPEN
  pluginConfig:
    role: inbound
    mode: observe
    preset: adaptive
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
    app.kubernetes.io/version: 0.3.0
spec:
  selector:
    matchLabels:
      buckstop: enabled
  phase: AUTHN
  match:
    - mode: CLIENT
  url: oci://registry.example.com/buckstop:0.3.0
  sha256: 1fe048d7a4ada10bfbd80e9b738154132347bfd904d687d74c36b7210188a832
  failStrategy: FAIL_OPEN
  pluginConfig:
    role: outbound
    mode: observe
    preset: adaptive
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
    app.kubernetes.io/version: 0.3.0
spec:
  selector:
    matchLabels:
      buckstop: edge
  phase: AUTHN
  match:
    - mode: CLIENT
  url: oci://registry.example.com/buckstop:0.3.0
  sha256: 1fe048d7a4ada10bfbd80e9b738154132347bfd904d687d74c36b7210188a832
  failStrategy: FAIL_OPEN
  pluginConfig:
    role: edge
    mode: observe
    preset: adaptive

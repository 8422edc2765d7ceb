# False makes no objects.
enabled: true

# "off", observe or enforce. Observe decides and counts, but changes no retry.
mode: observe
# The share of call trees that enforce applies to. By default, all.
enforcePercent: null
# adaptive, ownership or uber.
preset: adaptive
# The filter's other keys, for every role.
config: {}
# Config for single services. The entry "cart" is for pods that carry buckstop=cart in place of buckstop=enabled.
#   cart: { mode: enforce, exempt: [{ path: /healthz }] }
overrides: {}

# Labels of pods, as KEY=VALUE with commas. For gateways, "" selects none.
selector: buckstop=enabled
gatewaySelector: buckstop=edge
# Internal and egress gateways, such as buckstop=relay.
relaySelector: ""
# Experimental: Gateways of waypoints, as NAMESPACE/NAME. Not under envoyfilter.
waypoints: []

# By default, the release's. Istio's root namespace reaches the whole mesh; another, only itself.
name: ""
namespace: ""
# The one control plane that reads the objects. By default, all do.
revision: ""

# envoyfilter holds the module. wasmplugin and trafficextension download it, from an image or a url.
api: envoyfilter
image: ""
url: ""
# Of that image or module. By default, that of this chart's release.
sha256: ""
pullSecret: ""

# Also honour claims from callees that have no sidecar.
libraryClaims: false

# A sidecar with buckstop, for plain Envoy. From the package's root: envoy -c envoy/envoy.yaml
#
#   caller -> :15006 inbound -> the app at :8080 -> :15001 outbound -> its dependency at :8081
#
# It observes. To stop storms, change both modes to "enforce". To take requests from other
# hosts, change the inbound listener's address.

node: { id: my-service-1, cluster: my-service } # the cluster is the service's name in claims and metrics

admin:
  address: { socket_address: { address: 127.0.0.1, port_value: 9901 } }

static_resources:
  listeners:
    - name: inbound
      traffic_direction: INBOUND
      address: { socket_address: { address: 127.0.0.1, port_value: 15006 } }
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: inbound
                http_filters:
                  - name: buckstop-inbound
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
                      config:
                        name: buckstop-inbound
                        fail_open: true # unlike failure_policy: FAIL_OPEN, this spares requests in flight
                        configuration:
                          "@type": type.googleapis.com/google.protobuf.StringValue
                          value: '{"role":"inbound","mode":"observe","preset":"adaptive"}'
                        vm_config:
                          vm_id: buckstop # the same in both roles, or they share nothing
                          runtime: envoy.wasm.runtime.v8
                          code: { local: { filename: dist/buckstop.wasm } }
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                route_config:
                  virtual_hosts:
                    - name: app
                      domains: ["*"]
                      routes:
                        - name: default # under sendToken, only this route adds the token to a caller's baggage
                          match: { prefix: / }
                          route: { cluster: app }
                access_log:
                  - name: envoy.access_loggers.stdout
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog
                      log_format:
                        json_format:
                          path: "%REQ(:PATH)%"
                          status: "%RESPONSE_CODE%"
                          verdict: "%FILTER_STATE(wasm.buckstop.verdict:PLAIN)%"
                          reason: "%FILTER_STATE(wasm.buckstop.reason:PLAIN)%"
                          origin: "%FILTER_STATE(wasm.buckstop.origin:PLAIN)%"

    - name: outbound
      traffic_direction: OUTBOUND
      address: { socket_address: { address: 127.0.0.1, port_value: 15001 } }
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: outbound
                http_filters:
                  - name: buckstop-outbound
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
                      config:
                        name: buckstop-outbound
                        fail_open: true
                        configuration:
                          "@type": type.googleapis.com/google.protobuf.StringValue
                          value: '{"role":"outbound","mode":"observe","preset":"adaptive"}'
                        vm_config:
                          vm_id: buckstop
                          runtime: envoy.wasm.runtime.v8
                          code: { local: { filename: dist/buckstop.wasm } }
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                route_config:
                  virtual_hosts:
                    - name: dependency
                      domains: ["*"]
                      include_request_attempt_count: true # lets the callee tell a retry from a first attempt
                      routes:
                        - match: { prefix: / }
                          route:
                            cluster: dependency
                            # Yours to choose: buckstop only takes retries away.
                            retry_policy: { retry_on: 5xx, num_retries: 1 }

  clusters:
    - name: app
      load_assignment:
        cluster_name: app
        endpoints:
          - lb_endpoints:
              - endpoint: { address: { socket_address: { address: 127.0.0.1, port_value: 8080 } } }
    - name: dependency
      load_assignment:
        cluster_name: dependency
        endpoints:
          - lb_endpoints:
              - endpoint: { address: { socket_address: { address: 127.0.0.1, port_value: 8081 } } }

# These give the filter's metrics their labels.
stats_config:
  stats_tags:
    - { tag_name: workload, regex: '^wasmcustom\.buckstop\.(?:.*?;\.;)??(workload=\.=(.*?);\.;)' }
    - { tag_name: filter, regex: '^wasmcustom\.buckstop\.(?:.*?;\.;)??(filter=\.=(.*?);\.;)' }
    - { tag_name: role, regex: '^wasmcustom\.buckstop\.(?:.*?;\.;)??(role=\.=(.*?);\.;)' }
    - { tag_name: mode, regex: '^wasmcustom\.buckstop\.(?:.*?;\.;)??(mode=\.=(.*?);\.;)' }
    - { tag_name: version, regex: '^wasmcustom\.buckstop\.(?:.*?;\.;)??(version=\.=(.*?);\.;)' }
    - { tag_name: endpoint, regex: '^wasmcustom\.buckstop\.(?:.*?;\.;)??(endpoint=\.=(.*?);\.;)' }
    - { tag_name: reason, regex: '^wasmcustom\.buckstop\.(?:.*?;\.;)??(reason=\.=(.*?);\.;)' }
    - { tag_name: dependency, regex: '^wasmcustom\.buckstop\.(?:.*?;\.;)??(dependency=\.=(.*?);\.;)' }
    - { tag_name: outcome, regex: '^wasmcustom\.buckstop\.(?:.*?;\.;)??(outcome=\.=(.*?);\.;)' }
    - { tag_name: mechanism, regex: '^wasmcustom\.buckstop\.(?:.*?;\.;)??(mechanism=\.=(.*?);\.;)' }
    - { tag_name: kind, regex: '^wasmcustom\.buckstop\.(?:.*?;\.;)??(kind=\.=(.*?);\.;)' }
    - { tag_name: owner, regex: '^wasmcustom\.buckstop\.(?:.*?;\.;)??(owner=\.=(.*?);\.;)' }
    - { tag_name: hops, regex: '^wasmcustom\.buckstop\.(?:.*?;\.;)??(hops=\.=(.*?);\.;)' }
    - { tag_name: layers, regex: '^wasmcustom\.buckstop\.(?:.*?;\.;)??(layers=\.=(.*?);\.;)' }

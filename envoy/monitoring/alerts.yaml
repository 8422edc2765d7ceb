# Prometheus rules for buckstop. Load this file with `rule_files`, or make it the `spec` of a PrometheusRule.
# Only the first two are about traffic. A filter that is not working leaves the mesh retrying as it would without it.
# The links lead to docs/runbooks.md. Give Prometheus the external label buckstop_docs, the URL of your copy of docs/.
groups:
  - name: buckstop
    rules:
      # An origin counts the layers that retried. A timeout brings no origin, so a hang is told by a service that
      # retries its timed-out calls while its callers retry theirs.
      - alert: BuckstopRetryStorm
        expr: |
          (
            sum by (workload, owner) (rate(buckstop_root_errors_total{layers!~"0|1"}[5m])) > 0.1
            > 0.5 * sum by (workload, owner) (rate(buckstop_root_errors_total[5m]))
            > on (workload) group_left () 0.02 * sum by (workload) (rate(buckstop_requests_total[5m]))
          ) or sum by (workload, owner) (
            label_replace(
              label_replace(
                sum by (workload, dependency) (rate(buckstop_calls_total{outcome="timeout"}[5m])) > 0.1
                < sum by (workload, dependency) (rate(buckstop_attempts_total{outcome="timeout"}[5m])) / 1.5,
                "owner", "$1", "dependency", "(.+)"
              ),
              "owner", "$1", "dependency", "([^.]+)[.][^.]+[.]svc([.].*)?"
            )
            and on (workload) label_replace(
              sum by (dependency) (rate(buckstop_calls_total{outcome="timeout"}[5m])) > 0.1
              < sum by (dependency) (rate(buckstop_attempts_total{outcome="timeout"}[5m])) / 1.5,
              "workload", "$1", "dependency", "([^.]+).*"
            )
          )
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "Retries are multiplying on the way from {{ $labels.workload }} to {{ $labels.owner }}"
          description: More than one hop retries each error. `buckstop blame` shows where they begin.
          runbook_url: '{{ or $externalLabels.buckstop_docs "docs" }}/runbooks.md#buckstopretrystorm'

      # Each failed call that lost a retry, here or by a veto above, would have been cured as often as the retries
      # that are still made. Release 0.1.0 counts no vetoes, and sends one with each error that it passes.
      - alert: BuckstopEnforcingCostsRequests
        expr: |
          sum by (workload, dependency) (rate(buckstop_calls_total{outcome=~"failure|timeout|unreached"}[5m]))
          / sum by (workload, dependency) (rate(buckstop_calls_total[5m]))
          * (
            sum by (workload, dependency) (rate(buckstop_calls_total{outcome="recovered"}[5m]))
            / (
              sum by (workload, dependency) (rate(buckstop_attempts_total[5m]))
              - sum by (workload, dependency) (rate(buckstop_calls_total[5m])) > 0.1
            )
          ) > 0.02
          and on (workload, dependency) (
            sum by (workload, dependency) (rate(buckstop_calls_total{outcome=~"failure|timeout|unreached"}[5m])) / 2
            < sum by (workload, dependency) (
              rate(buckstop_retries_removed_total{mode="enforce", mechanism=~"bucket|budget|timeout_guard"}[5m])
            )
            or
            sum by (workload, dependency) (rate(buckstop_calls_total{outcome=~"failure|timeout|unreached"}[5m])) / 2
            < on (workload) group_left () sum by (workload) (
              rate(buckstop_vetoes_total{mode="enforce"}[5m])
              or rate(buckstop_verdicts_total{mode="enforce", reason="passed"}[5m])
              and on (job, instance) (buckstop_info{version="0.1.0"} > 0 or buckstop_info{exported_version="0.1.0"} > 0)
            )
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "About {{ $value | humanizePercentage }} of the calls of {{ $labels.workload }} to {{ $labels.dependency }} fail for want of a retry"
          description: Retries still cure this dependency's errors, and enforcing takes some of them away.
          runbook_url: '{{ or $externalLabels.buckstop_docs "docs" }}/runbooks.md#buckstopenforcingcostsrequests'

      - alert: BuckstopFilterInert
        expr: count by (workload, filter) (buckstop_info{mode="inert"} > 0)
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.filter }} has a bad config on {{ $value }} pods of {{ $labels.workload }}"
          description: It leaves traffic untouched. Envoy's log and `buckstop check` name the cause.
          runbook_url: '{{ or $externalLabels.buckstop_docs "docs" }}/runbooks.md#buckstopfilterinert'

      # After a trap Envoy bypasses the filter, whose gauges keep their last values. Only its counters show it.
      - alert: BuckstopFilterDead
        expr: |
          count by (job, instance, workload) (buckstop_info{mode=~"observe|enforce"} > 0)
          and on (job, instance) (
            sum by (job, instance) (rate(istio_requests_total[5m])) > 0.1
            or sum by (job, instance) (
              rate(envoy_http_downstream_rq_total{envoy_http_conn_manager_prefix!~"admin|agent|stats"}[5m])
            ) > 0.1
          )
          unless on (job, instance) rate(buckstop_requests_total[5m]) > 0
          unless on (job, instance) rate(buckstop_calls_total[5m]) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.workload }} serves traffic that the filter does not see"
          description: Look for a Wasm trap in Envoy's log, and restart the pod.
          runbook_url: '{{ or $externalLabels.buckstop_docs "docs" }}/runbooks.md#buckstopfilterdead'

      # A module that cannot be fetched or loaded reports nothing at all.
      - alert: BuckstopFilterMissing
        expr: |
          (
            count by (job) (envoy_server_live and on (job, instance) buckstop_info)
            or 0 * count by (job) (envoy_server_live)
          ) / count by (job) (envoy_server_live)
          < 0.9 * count by (job) (envoy_server_live offset 1h and on (job, instance) buckstop_info offset 1h)
          / count by (job) (envoy_server_live offset 1h)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Only {{ $value | humanizePercentage }} of the Envoys in {{ $labels.job }} report the filter, fewer than an hour ago"
          description: New pods may fail to load the module, or lack the stats tags. Run `buckstop check` on one.
          runbook_url: '{{ or $externalLabels.buckstop_docs "docs" }}/runbooks.md#buckstopfiltermissing'

      # The counter appears at its first event, and `increase` cannot see that one.
      - alert: BuckstopLedgerFull
        expr: |
          count by (workload) (
            increase(buckstop_ledger_full_total[10m]) > 0
            or (buckstop_ledger_full_total > 0 unless last_over_time(buckstop_ledger_full_total[1h] offset 10m))
          )
        labels:
          severity: warning
        annotations:
          summary: "The ledger was full on {{ $value }} pods of {{ $labels.workload }}"
          description: Errors of requests that find no room are claimed, so callers retry them. Add pods, or exempt long streams.
          runbook_url: '{{ or $externalLabels.buckstop_docs "docs" }}/runbooks.md#buckstopledgerfull'

      - alert: BuckstopLinkCoverageDropped
        expr: |
          1 - sum by (workload) (rate(buckstop_links_total{kind="none"}[15m]))
          / (sum by (workload) (rate(buckstop_links_total{kind!="time"}[15m])) > 0.1)
          < 0.8 * sum by (workload) (rate(buckstop_links_total{kind=~"token|trace"}[1d]))
          / sum by (workload) (rate(buckstop_links_total{kind!="time"}[1d]))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Only {{ $value | humanizePercentage }} of the calls of {{ $labels.workload }} are linked to a request, well below its daily share"
          description: A release may have stopped forwarding baggage or trace headers.
          runbook_url: '{{ or $externalLabels.buckstop_docs "docs" }}/runbooks.md#buckstoplinkcoveragedropped'

      # A dependency that is really down fails for every pod. One pod alone is more likely broken itself.
      - alert: BuckstopPodUnclaimingAlone
        expr: |
          sum by (job, instance, workload) (rate(buckstop_verdicts_total{reason="passed"}[5m]))
          / (sum by (job, instance, workload) (rate(buckstop_requests_total[5m])) > 0.1) > 0.1
          and on (job, instance, workload)
          sum by (job, instance, workload) (rate(buckstop_verdicts_total{reason="passed"}[5m]))
          > on (workload) group_left () 0.9 * sum by (workload) (rate(buckstop_verdicts_total{reason="passed"}[5m]))
          and on (workload) count by (workload) (rate(buckstop_requests_total[5m]) > 0.1) > 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} unclaims {{ $value | humanizePercentage }} of its requests, and the other pods of {{ $labels.workload }} do not"
          description: Callers do not retry these errors on another pod. Check its node and its config, or delete it.
          runbook_url: '{{ or $externalLabels.buckstop_docs "docs" }}/runbooks.md#buckstoppodunclaimingalone'

# Prometheus rules for buckstop. Load this file with `rule_files`, or make it the `spec` of a PrometheusRule.
# Only the first two alerts are about traffic. A filter that is not working leaves the mesh retrying as it would without it.
# The links lead to docs/runbooks.md. Give Prometheus the external label buckstop_docs, the URL of your copy of docs/.
groups:
  - name: buckstop
    rules:
      # Most of an owner's errors were retried at several hops, or its load is 2.5 times its first attempts. Every
      # service on the way to a storm has more load, so the alert names only the last.
      - alert: BuckstopRetryStorm
        expr: |
          (
            sum by (workload, owner) (rate(buckstop_root_errors_total{layers!~"0|1"}[5m])) > 0.1
            > 0.5 * sum by (workload, owner) (rate(buckstop_root_errors_total[5m]))
            > on (workload) group_left () 0.02 * sum by (workload) (rate(buckstop_requests_total[5m]))
          ) or on (owner) label_replace(
            buckstop:amplification >= 2.5 and buckstop:failed:rate5m > 0.1
            unless on (workload) (
              buckstop:attempts:rate5m - buckstop:successes:rate5m > on (workload) group_left () buckstop:failed:rate5m / 2
              and on (owner) label_replace(buckstop:amplification >= 2.5, "owner", "$1", "workload", "(.+)")
            ),
            "owner", "$1", "workload", "(.+)"
          )
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "Retries are multiplying the load on {{ $labels.owner }}"
          description: Run `buckstop blame` to see by how much, and who makes them.
          runbook_url: '{{ or $externalLabels.buckstop_docs "docs" }}/runbooks.md#buckstopretrystorm'

      # Each failed call that lost a retry, here or by a veto above, would have been cured as often as the retries
      # that are still made.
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
            < on (workload) group_left () sum by (workload) (rate(buckstop_vetoes_total{mode="enforce"}[5m]))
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
          summary: "The table of open requests was full on {{ $value }} pods of {{ $labels.workload }}"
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

  # A service's amplification: its requests over those that it would get if nobody retried. docs/estimates.md has the
  # rule. Each evaluation carries the figure one hop further down, so keep the interval short.
  # `workload` is the caller and `owner` the service called, where a series has both.
  - name: buckstop-amplification
    interval: 15s
    rules:
      # A pod counts once, however many jobs or replicas scrape it.
      - record: buckstop:counts:rate5m
        expr: |
          sum by (counter, workload, dependency, outcome, kind) (
            max by (counter, workload, dependency, outcome, kind, cluster, namespace, pod, unnamed) (
              label_replace(label_replace(
                sum without (endpoint, exported_endpoint, reason, mode) (
                  label_replace(rate(buckstop_calls_total[5m]), "counter", "calls", "", "")
                  or label_replace(rate(buckstop_attempts_total[5m]), "counter", "attempts", "", "")
                  or label_replace(rate(buckstop_repeats_total[5m]), "counter", "repeats", "", "")
                  or label_replace(rate(buckstop_retries_removed_total{mechanism="absorb", mode="enforce"}[5m]), "counter", "refusals", "", "")
                  or label_replace(rate(buckstop_app_retries_total[5m]), "counter", "app_retries", "", "")
                  or label_replace(rate(buckstop_links_total{kind!="time"}[5m]), "counter", "links", "", "")
                  or label_replace(rate(buckstop_requests_total[5m]), "counter", "requests", "", "")
                  or label_replace(rate(buckstop_retried_requests_total[5m]), "counter", "retried", "", "")
                  or label_replace(rate(buckstop_refused_requests_total{mode="enforce"}[5m]), "counter", "refused", "", "")
                  or label_replace(rate(buckstop_verdicts_total[5m]), "counter", "errors", "", "")
                ),
              "unnamed", "$1", "instance", "(.*)"), "unnamed", "", "pod", ".+")
            )
          )

      - record: buckstop:dependency:owner
        expr: |
          topk by (dependency) (1, group by (dependency, owner) (buckstop_served_by{owner!="other"} > 0))
          or on (dependency) label_replace(
            label_replace(group by (dependency) (buckstop:counts:rate5m{counter="calls"}), "owner", "$1", "dependency", "(.+)"),
            "owner", "$1", "dependency", "([^.]+)[.][^.]+[.]svc([.].*)?"
          )

      - record: buckstop:calls:rate5m
        expr: |
          sum by (workload, dependency) (buckstop:counts:rate5m{counter="calls"})
          * on (dependency) group_left (owner) buckstop:dependency:owner

      - record: buckstop:attempts:rate5m
        expr: |
          sum by (workload, dependency) (buckstop:counts:rate5m{counter="attempts"})
          * on (dependency) group_left (owner) buckstop:dependency:owner

      - record: buckstop:successes:rate5m
        expr: |
          sum by (workload, dependency) (buckstop:counts:rate5m{counter="calls", outcome=~"success|recovered"})
          * on (dependency) group_left (owner) buckstop:dependency:owner
          or 0 * buckstop:calls:rate5m

      # The requests that reach a service's app, by its callers' count or its own, whichever is higher.
      - record: buckstop:received:rate5m
        expr: |
          sum by (workload) (
            max by (workload) (
              label_replace(sum by (owner) (buckstop:attempts:rate5m), "workload", "$1", "owner", "(.+)")
              or buckstop:counts:rate5m{counter="requests"}
            )
            or -buckstop:counts:rate5m{counter="refused"}
          )

      # Those of them that fail, or whose caller leaves.
      - record: buckstop:failed:rate5m
        expr: |
          max by (workload) (
            sum by (workload) (
              label_replace(sum by (owner) (buckstop:attempts:rate5m - buckstop:successes:rate5m), "workload", "$1", "owner", "(.+)")
              or -buckstop:counts:rate5m{counter="refused"}
            )
            or buckstop:counts:rate5m{counter="errors"}
            or 0 * buckstop:counts:rate5m{counter="requests"}
          )

      # The calls that a workload's requests account for: as many for each as in the hour before, and one for each that
      # fails. A gateway takes its clients' repeats as it counted them, unless it cannot tell the clients apart.
      - record: buckstop:expected_calls:rate5m
        expr: |
          max by (workload, dependency, owner) (
            label_replace(
              buckstop:successes:rate5m + on (workload) group_left () buckstop:failed:rate5m
              < on (workload) group_left () buckstop:received:rate5m
              or 0 * buckstop:calls:rate5m + on (workload) group_left () buckstop:received:rate5m,
              "by", "window", "", ""
            )
            or sum_over_time(buckstop:successes:rate5m[1h] offset 5m)
            / on (workload) group_left () (
              sum_over_time(buckstop:received:rate5m[1h] offset 5m) - sum_over_time(buckstop:failed:rate5m[1h] offset 5m) > 1
            ) * on (workload) group_left () buckstop:received:rate5m
          ) > buckstop:calls:rate5m / 12
          unless on (workload) buckstop_info{role=~"edge|relay"}
          or (
            buckstop:calls:rate5m
            - on (workload, dependency) group_left () sum by (workload, dependency) (buckstop:counts:rate5m{counter="repeats"})
            > buckstop:successes:rate5m + (buckstop:calls:rate5m - buckstop:successes:rate5m) / 12
            - on (workload, dependency) group_left () sum by (workload, dependency) (
              buckstop:counts:rate5m{counter="calls", outcome="recovered"} or 0 * buckstop:calls:rate5m
            )
            or avg_over_time(buckstop:calls:rate5m[1h] offset 5m)
          ) and on (workload) buckstop_info{role="edge"}
          or buckstop:calls:rate5m

      # The calls that may be repeats: those that the filter knows, and those that it can miss.
      - record: buckstop:possible_repeats:rate5m
        expr: |
          sum by (workload, dependency, owner) (
            (
              buckstop:counts:rate5m{counter="repeats"}
              or buckstop:counts:rate5m{counter="calls", outcome="cancelled"}
              or (
                buckstop:counts:rate5m{counter="app_retries"} or buckstop:counts:rate5m{counter="calls", outcome="recovered"}
              ) unless on (workload, dependency) buckstop:counts:rate5m{counter="repeats"}
            ) * on (dependency) group_left (owner) buckstop:dependency:owner
            or (buckstop:calls:rate5m - buckstop:successes:rate5m) * on (workload) group_left () (
              sum by (workload) (buckstop:counts:rate5m{counter="links", kind="none"})
              / (sum by (workload) (buckstop:counts:rate5m{counter="links"}) > 0)
            )
          ) or 0 * buckstop:calls:rate5m

      # The expected calls, kept between what the filter has proven and what it holds possible.
      - record: buckstop:first_calls:rate5m
        expr: |
          min by (workload, dependency, owner) (
            label_replace(
              buckstop:expected_calls:rate5m > buckstop:calls:rate5m - buckstop:possible_repeats:rate5m
              or buckstop:calls:rate5m - buckstop:possible_repeats:rate5m,
              "by", "counts", "", ""
            )
            or buckstop:calls:rate5m
            - on (workload, dependency) group_left (kind) buckstop:counts:rate5m{counter="repeats", kind="proven"}
            or buckstop:calls:rate5m
          )

      # With those that were refused for serving a request that was itself a retry.
      - record: buckstop:own_calls:rate5m
        expr: |
          min by (workload, dependency, owner) (
            label_replace(buckstop:expected_calls:rate5m, "by", "counts", "", "")
            or buckstop:first_calls:rate5m + on (workload, dependency) group_left () buckstop:counts:rate5m{counter="refusals"}
            or buckstop:first_calls:rate5m
          ) > buckstop:first_calls:rate5m or buckstop:first_calls:rate5m

      # Less those made for requests that are retries: their share of all calls, or of those that the request needs
      # and that fail, whichever is more.
      - record: buckstop:first_attempts:rate5m
        expr: |
          min by (workload, dependency, owner) (
            label_replace(buckstop:own_calls:rate5m / on (workload) group_left () buckstop:amplification, "by", "share", "", "")
            or label_replace(
              buckstop:own_calls:rate5m
              - (buckstop:own_calls:rate5m - buckstop:successes:rate5m < on (workload) group_left () 12 * buckstop:failed:rate5m)
              * on (workload) group_left () (buckstop:received:rate5m * (1 - 1 / buckstop:amplification) / buckstop:failed:rate5m < 1)
              unless on (workload, dependency) max by (workload, dependency) (buckstop_edge_score_permille) < 500,
              "by", "failures", "", ""
            )
            or buckstop:first_calls:rate5m
          )

      # The requests of callers without the filter are first attempts, unless the service's own sidecar knows better.
      - record: buckstop:amplification
        expr: |
          clamp_min(buckstop:received:rate5m / (
            max by (workload) (
              label_replace(sum by (owner) (buckstop:first_attempts:rate5m), "workload", "$1", "owner", "(.+)")
              or min by (workload) (
                sum by (workload) (
                  label_replace(sum by (owner) (buckstop:first_attempts:rate5m - buckstop:attempts:rate5m), "workload", "$1", "owner", "(.+)")
                  or buckstop:counts:rate5m{counter="requests"}
                )
                or buckstop:counts:rate5m{counter="requests"} - ignoring (counter) group_left () buckstop:counts:rate5m{counter="retried"}
                > buckstop:counts:rate5m{counter="requests"} / 12
              )
            ) > 0
          ), 1)

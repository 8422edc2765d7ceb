# Cases for `promtool test rules`. Each has a pod or workload that must alert, beside others that must not.
rule_files: [../../envoy/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: stacked retries alert, unlike one layer or a few errors
    interval: 1m
    external_labels: { buckstop_docs: "https://wiki.example/buckstop" }
    input_series:
      - series: buckstop_requests_total{workload="front"}
        values: 0+6000x15
      - series: buckstop_root_errors_total{workload="front",owner="stormed",layers="12"}
        values: 0+600x15
      - series: buckstop_root_errors_total{workload="front",owner="held",layers="1"}
        values: 0+600x15
      - series: buckstop_root_errors_total{workload="front",owner="held",layers="2"}
        values: 0+200x15
      - series: buckstop_root_errors_total{workload="front",owner="flaky",layers="3"}
        values: 0+30x15
    alert_rule_test:
      - eval_time: 10m
        alertname: BuckstopRetryStorm
        exp_alerts:
          - exp_labels: { severity: critical, workload: front, owner: stormed }
            exp_annotations:
              summary: Retries are multiplying the load on stormed
              description: Run `buckstop blame` to see by how much, and who makes them.
              runbook_url: https://wiki.example/buckstop/runbooks.md#buckstopretrystorm

  - name: taking away retries that cure alerts, unlike lifting the veto, observing, or an outage
    interval: 1m
    input_series:
      - series: buckstop_calls_total{workload="vetoing",dependency="db",outcome="success"}
        values: 0+300x15
      - series: buckstop_attempts_total{workload="vetoing",dependency="db",outcome="success"}
        values: 0+300x15
      - series: buckstop_calls_total{workload="vetoing",dependency="db",outcome="recovered"}
        values: 0+150x15
      - series: buckstop_attempts_total{workload="vetoing",dependency="db",outcome="recovered"}
        values: 0+300x15
      - series: buckstop_calls_total{workload="vetoing",dependency="db",outcome="failure"}
        values: 0+150x15
      - series: buckstop_attempts_total{workload="vetoing",dependency="db",outcome="failure"}
        values: 0+300x15
      - series: buckstop_vetoes_total{workload="vetoing",mode="enforce"}
        values: 0+150x15
      - series: buckstop_calls_total{workload="lifted",dependency="db",outcome="success"}
        values: 0+300x15
      - series: buckstop_attempts_total{workload="lifted",dependency="db",outcome="success"}
        values: 0+300x15
      - series: buckstop_calls_total{workload="lifted",dependency="db",outcome="recovered"}
        values: 0+150x15
      - series: buckstop_attempts_total{workload="lifted",dependency="db",outcome="recovered"}
        values: 0+300x15
      - series: buckstop_calls_total{workload="lifted",dependency="db",outcome="failure"}
        values: 0+150x15
      - series: buckstop_attempts_total{workload="lifted",dependency="db",outcome="failure"}
        values: 0+300x15
      - series: buckstop_calls_total{workload="observing",dependency="db",outcome="success"}
        values: 0+300x15
      - series: buckstop_attempts_total{workload="observing",dependency="db",outcome="success"}
        values: 0+300x15
      - series: buckstop_calls_total{workload="observing",dependency="db",outcome="recovered"}
        values: 0+150x15
      - series: buckstop_attempts_total{workload="observing",dependency="db",outcome="recovered"}
        values: 0+300x15
      - series: buckstop_calls_total{workload="observing",dependency="db",outcome="failure"}
        values: 0+150x15
      - series: buckstop_attempts_total{workload="observing",dependency="db",outcome="failure"}
        values: 0+300x15
      - series: buckstop_vetoes_total{workload="observing",mode="observe"}
        values: 0+150x15
      - series: buckstop_calls_total{workload="budgeted",dependency="db",outcome="success"}
        values: 0+300x15
      - series: buckstop_attempts_total{workload="budgeted",dependency="db",outcome="success"}
        values: 0+300x15
      - series: buckstop_calls_total{workload="budgeted",dependency="db",outcome="recovered"}
        values: 0+30x15
      - series: buckstop_attempts_total{workload="budgeted",dependency="db",outcome="recovered"}
        values: 0+60x15
      - series: buckstop_calls_total{workload="budgeted",dependency="db",outcome="failure"}
        values: 0+270x15
      - series: buckstop_attempts_total{workload="budgeted",dependency="db",outcome="failure"}
        values: 0+300x15
      - series: buckstop_retries_removed_total{workload="budgeted",dependency="db",mode="enforce",mechanism="budget"}
        values: 0+240x15
      - series: buckstop_calls_total{workload="outage",dependency="db",outcome="recovered"}
        values: 0+0x15
      - series: buckstop_attempts_total{workload="outage",dependency="db",outcome="recovered"}
        values: 0+0x15
      - series: buckstop_calls_total{workload="outage",dependency="db",outcome="failure"}
        values: 0+600x15
      - series: buckstop_attempts_total{workload="outage",dependency="db",outcome="failure"}
        values: 0+660x15
      - series: buckstop_vetoes_total{workload="outage",mode="enforce"}
        values: 0+600x15
    promql_expr_test:
      - expr: count by (workload) (ALERTS{alertname="BuckstopEnforcingCostsRequests",alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - { labels: '{workload="vetoing"}', value: 1 }
          - { labels: '{workload="budgeted"}', value: 1 }

  - name: a bad config alerts until it is mended
    interval: 1m
    input_series:
      - { series: 'buckstop_info{instance="a",workload="cart",filter="in",mode="inert"}', values: 1x9 0x9 }
      - { series: 'buckstop_info{instance="b",workload="web",filter="in",mode="enforce"}', values: 1x20 }
    alert_rule_test:
      - eval_time: 5m
        alertname: BuckstopFilterInert
        exp_alerts:
          - exp_labels: { severity: warning, workload: cart, filter: in }
            exp_annotations:
              summary: in has a bad config on 1 pods of cart
              description: It leaves traffic untouched. Envoy's log and `buckstop check` name the cause.
              runbook_url: docs/runbooks.md#buckstopfilterinert
      - { eval_time: 12m, alertname: BuckstopFilterInert, exp_alerts: [] }

  - name: a filter that stops counting under traffic is dead, unlike an idle one or one that is off
    interval: 1m
    input_series:
      - { series: 'buckstop_info{instance="istio",workload="cart",mode="enforce"}', values: 1x30 }
      - { series: 'buckstop_requests_total{instance="istio",workload="cart"}', values: 0+60x10 600x20 }
      - { series: 'istio_requests_total{instance="istio"}', values: 0+60x30 }
      - { series: 'buckstop_info{instance="plain",workload="cart",mode="observe"}', values: 1x30 }
      - series: envoy_http_downstream_rq_total{instance="plain",envoy_http_conn_manager_prefix="inbound"}
        values: 0+60x30
      - { series: 'buckstop_info{instance="idle",workload="cart",mode="enforce"}', values: 1x30 }
      - series: envoy_http_downstream_rq_total{instance="idle",envoy_http_conn_manager_prefix="admin"}
        values: 0+60x30
      - { series: 'buckstop_info{instance="off",workload="cart",mode="off"}', values: 1x30 }
      - { series: 'buckstop_info{instance="off",workload="cart",mode="enforce"}', values: 0x30 }
      - { series: 'istio_requests_total{instance="off"}', values: 0+60x30 }
      - { series: 'buckstop_info{instance="resting",workload="cart",mode="enforce"}', values: 1x30 }
      - { series: 'buckstop_requests_total{instance="resting",workload="cart"}', values: 0+6000x30 }
      - { series: 'buckstop_ledger_open{instance="resting",workload="cart"}', values: 0x30 }
      - { series: 'istio_requests_total{instance="resting"}', values: 0+6000x30 }
      - { series: 'buckstop_info{instance="cron",workload="cron",mode="enforce"}', values: 1x30 }
      - { series: 'buckstop_calls_total{instance="cron",workload="cron"}', values: 0+60x30 }
      - { series: 'istio_requests_total{instance="cron"}', values: 0+60x30 }
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="BuckstopFilterDead",alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ labels: '{instance="plain"}', value: 1 }]
      - expr: count by (instance) (ALERTS{alertname="BuckstopFilterDead",alertstate="firing"})
        eval_time: 25m
        exp_samples: [{ labels: '{instance="plain"}', value: 1 }, { labels: '{instance="istio"}', value: 1 }]

  - name: Envoys that lose the filter alert, unlike those that never had it or are scaled away
    interval: 1m
    input_series:
      - { series: 'envoy_server_live{job="broken",instance="old"}', values: 1x60 stale }
      - { series: 'buckstop_info{job="broken",instance="old"}', values: 1x60 stale }
      - { series: 'envoy_server_live{job="broken",instance="new"}', values: _x60 1x30 }
      - { series: 'envoy_server_live{job="never",instance="a"}', values: 1x90 }
      - { series: 'envoy_server_live{job="shrunk",instance="a"}', values: 1x90 }
      - { series: 'buckstop_info{job="shrunk",instance="a"}', values: 1x90 }
      - { series: 'envoy_server_live{job="shrunk",instance="b"}', values: 1x60 stale }
      - { series: 'buckstop_info{job="shrunk",instance="b"}', values: 1x60 stale }
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="BuckstopFilterMissing",alertstate="firing"})
        eval_time: 80m
        exp_samples: [{ labels: '{job="broken"}', value: 1 }]

  - name: a full ledger alerts, even for one burst that creates the counter
    interval: 1m
    input_series:
      - { series: 'buckstop_ledger_full_total{instance="a",workload="burst"}', values: _x25 40x20 }
      - { series: 'buckstop_ledger_full_total{instance="b",workload="again"}', values: 5x25 9x20 }
      - { series: 'buckstop_ledger_full_total{instance="c",workload="long-ago"}', values: 5x45 }
    promql_expr_test:
      - expr: count by (workload) (ALERTS{alertname="BuckstopLedgerFull",alertstate="firing"})
        eval_time: 30m
        exp_samples: [{ labels: '{workload="burst"}', value: 1 }, { labels: '{workload="again"}', value: 1 }]
      - { expr: 'ALERTS{alertname="BuckstopLedgerFull"}', eval_time: 44m, exp_samples: [] }

  - name: an app that stops forwarding context alerts, unlike one that never did
    interval: 1m
    input_series:
      - {
          series: 'buckstop_links_total{instance="old",workload="cart",kind="token"}',
          values: 0+60x120 stale,
        }
      - { series: 'buckstop_links_total{instance="new",workload="cart",kind="none"}', values: _x120 0+60x40 }
      - { series: 'buckstop_links_total{workload="legacy",kind="none"}', values: 0+60x160 }
      - { series: 'buckstop_links_total{workload="half",kind="none"}', values: 0+60x160 }
      - { series: 'buckstop_links_total{workload="half",kind="trace"}', values: 0+60x160 }
    promql_expr_test:
      - expr: count by (workload) (ALERTS{alertname="BuckstopLinkCoverageDropped",alertstate="firing"})
        eval_time: 155m
        exp_samples: [{ labels: '{workload="cart"}', value: 1 }]

  - name: one pod that unclaims alerts, unlike a shared outage or an only pod
    interval: 1m
    input_series:
      - { series: 'buckstop_requests_total{instance="cart-1",workload="cart"}', values: 0+60x20 }
      - { series: 'buckstop_requests_total{instance="cart-2",workload="cart"}', values: 0+60x20 }
      - {
          series: 'buckstop_verdicts_total{instance="cart-1",workload="cart",reason="passed"}',
          values: 0+50x20,
        }
      - { series: 'buckstop_verdicts_total{instance="cart-2",workload="cart",reason="own"}', values: 0+50x20 }
      - { series: 'buckstop_requests_total{instance="web-1",workload="web"}', values: 0+60x20 }
      - { series: 'buckstop_requests_total{instance="web-2",workload="web"}', values: 0+60x20 }
      - {
          series: 'buckstop_verdicts_total{instance="web-1",workload="web",reason="passed"}',
          values: 0+50x20,
        }
      - {
          series: 'buckstop_verdicts_total{instance="web-2",workload="web",reason="passed"}',
          values: 0+40x20,
        }
      - { series: 'buckstop_requests_total{instance="solo-1",workload="solo"}', values: 0+60x20 }
      - {
          series: 'buckstop_verdicts_total{instance="solo-1",workload="solo",reason="passed"}',
          values: 0+50x20,
        }
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="BuckstopPodUnclaimingAlone",alertstate="firing"})
        eval_time: 15m
        exp_samples: [{ labels: '{instance="cart-1"}', value: 1 }]

# For `promtool test rules`. Each test lists every alert that fires, so it also shows that the others do not.
rule_files: [../../deploy/prometheus/alerts.yml]

tests:
  - name: a paused queue and old deaths raise nothing
    interval: 1m
    input_series:
      - &up {series: 'up{job="taskhub"}', values: 1x40}
      - &dispatcher {series: taskhub_dispatcher_up, values: 1x40}
      - {series: taskhub_broker_up, values: 1x40}
      - &queued {series: 'taskhub_tasks{queue="q", status="queued"}', values: 9x40}
      - &no_workers {series: 'taskhub_queue_workers{queue="q"}', values: 0x40}
      - &old {series: 'taskhub_oldest_waiting_seconds{queue="q"}', values: 900x40}
      - {series: 'taskhub_queue_paused{queue="q"}', values: 1x40}
      - {series: 'taskhub_tasks_finished_total{type="t", outcome="dead"}', values: 3x40}
      - {series: 'taskhub_tasks_finished_total{type="t", outcome="succeeded"}', values: 0+600x40}
      - {series: 'taskhub_task_retries_total{type="t"}', values: 0+60x40}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: no answer
    interval: 1m
    input_series:
      - {series: 'up{job="taskhub"}', values: 0x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m, exp_samples: [{labels: '{alertname="TaskhubUnreachable"}', value: 1}]}

  - name: without a dispatcher, the broker and the lag are not blamed
    interval: 1m
    input_series:
      - *up
      - {series: taskhub_dispatcher_up, values: 0x40}
      - &no_broker {series: taskhub_broker_up, values: 0x40}
      - &lag {series: taskhub_dispatcher_lag_seconds, values: 100x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m, exp_samples: [{labels: '{alertname="TaskhubDispatcherDown"}', value: 1}]}

  - name: everything else at once
    interval: 1m
    input_series:
      - *up
      - *dispatcher
      - *no_broker
      - *lag
      - *queued
      - *no_workers
      - *old
      - {series: 'taskhub_queue_paused{queue="q"}', values: 0x40}
      - {series: 'taskhub_tasks_finished_total{type="t", outcome="dead"}', values: 0x25 1x15}
      - {series: 'taskhub_tasks_finished_total{type="new", outcome="dead"}', values: _x25 1x15}
      - {series: 'taskhub_task_retries_total{type="t"}', values: 0+60x40}
      - {series: 'taskhub_requests_refused_total{limit="tenant"}', values: 0+600x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="TaskhubBrokerDown"}', value: 1}
          - {labels: '{alertname="TaskhubDispatcherLagging"}', value: 1}
          - {labels: '{alertname="TaskhubManyRetries"}', value: 1}
          - {labels: '{alertname="TaskhubQueueWithoutWorkers"}', value: 1}
          - {labels: '{alertname="TaskhubRequestsRefused"}', value: 1}
          - {labels: '{alertname="TaskhubTasksDying"}', value: 2}
          - {labels: '{alertname="TaskhubTasksWaiting"}', value: 1}

# Each alert has a runbook, under its name, in docs/operations.md.
groups:
  - name: taskhub
    rules:
      - alert: TaskhubUnreachable
        expr: up{job="taskhub"} == 0 or absent(up{job="taskhub"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The API or its database does not answer, so tasks may not be accepted.

      - alert: TaskhubDispatcherDown
        expr: taskhub_dispatcher_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No dispatcher leads. Tasks are accepted, but none starts.

      - alert: TaskhubBrokerDown
        expr: taskhub_broker_up == 0 and taskhub_dispatcher_up == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The dispatcher cannot publish to the broker. Tasks are accepted, but none starts.

      - alert: TaskhubQueueWithoutWorkers
        expr: >-
          taskhub_queue_workers == 0
          and ignoring (status) taskhub_tasks{status="queued"} > 0
          and taskhub_queue_paused == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Tasks wait in the queue {{ $labels.queue }}, and no worker takes from it.

      - alert: TaskhubDispatcherLagging
        expr: taskhub_dispatcher_lag_seconds > 30 and taskhub_dispatcher_up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The dispatcher is {{ $value | humanizeDuration }} behind.

      - alert: TaskhubTasksWaiting
        expr: taskhub_oldest_waiting_seconds > 600 and taskhub_queue_paused == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A task in the queue {{ $labels.queue }} has waited {{ $value | humanizeDuration }}.

      - alert: TaskhubTasksDying
        # The second half catches a type whose series began with a death.
        expr: >-
          increase(taskhub_tasks_finished_total{outcome="dead"}[15m]) > 0
          or (
            taskhub_tasks_finished_total{outcome="dead"} > 0
            unless last_over_time(taskhub_tasks_finished_total{outcome="dead"}[1d] offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: Tasks of the type {{ $labels.type }} died in the last 15 minutes.

      - alert: TaskhubManyRetries
        expr: >-
          rate(taskhub_task_retries_total[10m])
          > 0.1 + 0.5 * sum without (outcome) (rate(taskhub_tasks_finished_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than a third of the attempts at {{ $labels.type }} end in a retry.

      - alert: TaskhubRequestsRefused
        expr: rate(taskhub_requests_refused_total[5m]) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.limit }} limit refuses {{ $value | humanize }} requests a second.

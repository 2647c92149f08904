apiVersion: 1
providers:
  - name: taskhub
    type: file
    options:
      path: /etc/grafana/dashboards

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # One target, through nginx: every API replica reports the whole installation, so scraping each would count it twice.
  - job_name: taskhub
    authorization:
      credentials_file: /run/secrets/metrics_key
    static_configs:
      - targets: ["nginx:8080"]

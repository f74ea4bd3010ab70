# Each alert is quiet on a near miss, and then fires: promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="tacho", instance="a"}', values: 1+0x19 0+0x40}
    alert_rule_test:
      - {alertname: TachoDown, eval_time: 21m}
      - alertname: TachoDown
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: critical, job: tacho, instance: a}
            exp_annotations:
              summary: Tacho cannot be scraped. Check the service, and the scraper's token.
  - interval: 1m
    input_series:
      - {series: 'tacho_ready{job="tacho", instance="a"}', values: 1+0x19 0+0x40}
    alert_rule_test:
      - {alertname: TachoNotReady, eval_time: 21m}
      - alertname: TachoNotReady
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: critical, job: tacho, instance: a}
            exp_annotations:
              summary: Tacho cannot reach its broker or write its store. /readyz says which.
  - interval: 1m
    input_series:
      - {series: 'tacho_batches_total{job="tacho", instance="a", result="failed"}', values: 0 1+0x18 2+1x40}
      - {series: 'tacho_batches_total{job="tacho", instance="a", result="saved"}', values: 0+9x60}
    alert_rule_test:
      - {alertname: TachoSavesFailing, eval_time: 12m}
      - alertname: TachoSavesFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical, job: tacho, instance: a, result: failed}
            exp_annotations:
              summary: Batches keep failing to save. They wait in the stream, and the log has the reason.
  - interval: 1m
    input_series:
      - {series: 'tacho_backlog_bytes{job="tacho", instance="a"}', values: 79+0x19 81+0x40}
      - {series: 'tacho_queue_limit_bytes{job="tacho", instance="a"}', values: 100+0x60}
    alert_rule_test:
      - {alertname: TachoQueueNearlyFull, eval_time: 19m}
      - alertname: TachoQueueNearlyFull
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: critical, job: tacho, instance: a}
            exp_annotations:
              summary: The stream is over 80% full. When it is full, drives stay on the simulators.
  - interval: 1m
    input_series:
      - {series: 'tacho_backlog_batches{job="tacho", instance="a"}', values: 500+0x9 0+0x9 101+0x40}
    alert_rule_test:
      - {alertname: TachoFallingBehind, eval_time: 30m}
      - alertname: TachoFallingBehind
        eval_time: 36m
        exp_alerts:
          - exp_labels: {severity: warning, job: tacho, instance: a}
            exp_annotations:
              summary: Over 100 batches have been waiting for 15 minutes, so results are late.
  - interval: 1m
    input_series:
      - {series: 'tacho_save_seconds_bucket{job="tacho", instance="a", le="1"}', values: 0+10x19 190+0x40}
      - {series: 'tacho_save_seconds_bucket{job="tacho", instance="a", le="5"}', values: 0+10x60}
      - {series: 'tacho_save_seconds_bucket{job="tacho", instance="a", le="+Inf"}', values: 0+10x60}
    alert_rule_test:
      - {alertname: TachoSlowSaves, eval_time: 19m}
      - alertname: TachoSlowSaves
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, job: tacho, instance: a}
            exp_annotations:
              summary: One save in ten takes over a second. Check the disk or the bucket.
  - interval: 1m
    input_series:
      - {series: 'tacho_batches_total{job="tacho", instance="a", result="refused"}', values: 0+0x19 1+0x40}
      - {series: 'tacho_batches_total{job="tacho", instance="a", result="saved"}', values: 0+9x60}
    alert_rule_test:
      - {alertname: TachoBatchesRefused, eval_time: 19m}
      - alertname: TachoBatchesRefused
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, job: tacho, instance: a, result: refused}
            exp_annotations:
              summary: A batch was refused. Its reason is in refused/ in the store.
  - interval: 1m
    input_series:
      - {series: 'tacho_sessions_sealed_total{job="tacho", instance="a", status="interrupted"}', values: 0+0x9 1+0x9 5+0x40}
      - {series: 'tacho_sessions_sealed_total{job="tacho", instance="a", status="complete"}', values: 0+9x60}
    alert_rule_test:
      - {alertname: TachoDrivesInterrupted, eval_time: 19m}
      - alertname: TachoDrivesInterrupted
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, job: tacho}
            exp_annotations:
              summary: Several drives were cut off within an hour. Check the simulators and their network.
  - interval: 1m
    input_series:
      - {series: 'tacho_worst_error_ratio{job="tacho", instance="a"}', values: 1+0x19 1.01+0x40}
    alert_rule_test:
      - {alertname: TachoToleranceExceeded, eval_time: 19m}
      - alertname: TachoToleranceExceeded
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, job: tacho, instance: a}
            exp_annotations:
              summary: A curve is outside its tolerance, which is a bug. The samples are safe, and tacho verify names the session.
  - interval: 1m
    input_series:
      - {series: 'tacho_http_requests_total{job="tacho", instance="a", code="500"}', values: 0+0x19 9+0x40}
      - {series: 'tacho_http_requests_total{job="tacho", instance="a", code="404"}', values: 0+9x60}
    alert_rule_test:
      - {alertname: TachoServerErrors, eval_time: 19m}
      - alertname: TachoServerErrors
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, job: tacho, instance: a}
            exp_annotations:
              summary: Requests are failing inside Tacho. The log has the reasons.
  - interval: 1m
    input_series:
      - {series: 'tacho_denied_total{job="tacho", instance="a", via="nats"}', values: 0+1x19 30+10x40}
    alert_rule_test:
      - {alertname: TachoAccessDenied, eval_time: 19m}
      - alertname: TachoAccessDenied
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: tacho, instance: a, via: nats}
            exp_annotations:
              summary: Many requests are denied. A simulator may hold a revoked token.
  - interval: 1m
    input_series:
      - {series: 'tacho_outbox_oldest_seconds{job="tacho", instance="a", receiver="xapi"}', values: 0+60x80}
    alert_rule_test:
      - {alertname: TachoResultsWaiting, eval_time: 60m}
      - alertname: TachoResultsWaiting
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, job: tacho, instance: a, receiver: xapi}
            exp_annotations:
              summary: Results are not reaching another system. The page /outbox says why.

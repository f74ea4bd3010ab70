# For a scrape job named tacho. Ingesters that share a stream each report its backlog.
groups:
  - name: tacho
    rules:
      - alert: TachoDown
        expr: up{job="tacho"} == 0 or absent(up{job="tacho"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Tacho cannot be scraped. Check the service, and the scraper's token.
      - alert: TachoNotReady
        expr: tacho_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Tacho cannot reach its broker or write its store. /readyz says which.
      - alert: TachoSavesFailing
        expr: increase(tacho_batches_total{result="failed"}[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Batches keep failing to save. They wait in the stream, and the log has the reason.
      - alert: TachoQueueNearlyFull
        expr: tacho_backlog_bytes / (tacho_queue_limit_bytes > 0) > 0.8
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The stream is over 80% full. When it is full, drives stay on the simulators.
      - alert: TachoFallingBehind
        expr: tacho_backlog_batches > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 100 batches have been waiting for 15 minutes, so results are late.
      - alert: TachoSlowSaves
        expr: histogram_quantile(0.9, rate(tacho_save_seconds_bucket[10m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One save in ten takes over a second. Check the disk or the bucket.
      - alert: TachoBatchesRefused
        expr: increase(tacho_batches_total{result="refused"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A batch was refused. Its reason is in refused/ in the store.
      - alert: TachoDrivesInterrupted
        expr: sum by (job) (increase(tacho_sessions_sealed_total{status="interrupted"}[1h])) > 3
        labels: {severity: warning}
        annotations:
          summary: Several drives were cut off within an hour. Check the simulators and their network.
      - alert: TachoToleranceExceeded
        expr: tacho_worst_error_ratio > 1
        labels: {severity: warning}
        annotations:
          summary: A curve is outside its tolerance, which is a bug. The samples are safe, and tacho verify names the session.
      - alert: TachoServerErrors
        expr: sum by (job, instance) (increase(tacho_http_requests_total{code="500"}[10m])) > 5
        labels: {severity: warning}
        annotations:
          summary: Requests are failing inside Tacho. The log has the reasons.
      - alert: TachoAccessDenied
        expr: increase(tacho_denied_total[10m]) > 20
        labels: {severity: warning}
        annotations:
          summary: Many requests are denied. A simulator may hold a revoked token.
      - alert: TachoResultsWaiting
        expr: tacho_outbox_oldest_seconds > 3600 or tacho_outbox_problems > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Results are not reaching another system. The page /outbox says why.

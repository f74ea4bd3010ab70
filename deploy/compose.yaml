# Three NATS servers, SeaweedFS and two ingesters. See docs/cluster.md.
#
# Put the four secrets in deploy/.env, each starting with a letter. Then:
#   docker compose -f deploy/compose.yaml run --rm ingester1 token create admin --role admin
#   docker compose -f deploy/compose.yaml up -d
#
# Nothing here has TLS, so the ports are published on loopback unless BIND is set.
name: tacho

x-nats: &nats
  image: nats:2.15-alpine
  command: [-c, /etc/nats/server.conf, -m, "8222"]
  restart: unless-stopped
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz?js-enabled-only=true"]
    interval: 5s

x-nats-environment: &nats-environment
  NATS_LISTEN: 0.0.0.0:4222
  NATS_CLUSTER_LISTEN: 0.0.0.0:6222
  NATS_STORE: /data
  NATS_ROUTES: "[nats://route:${NATS_ROUTE_PASSWORD:?}@nats1:6222,nats://route:${NATS_ROUTE_PASSWORD:?}@nats2:6222,nats://route:${NATS_ROUTE_PASSWORD:?}@nats3:6222]"
  NATS_ROUTE_PASSWORD: ${NATS_ROUTE_PASSWORD:?}
  NATS_SAMPLER_PASSWORD: ${NATS_SAMPLER_PASSWORD:?}
  NATS_INGESTER_PASSWORD: ${NATS_INGESTER_PASSWORD:?}

x-s3-credentials: &s3-credentials
  AWS_ACCESS_KEY_ID: tacho
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?}

x-ingester: &ingester
  build: {context: .., dockerfile: deploy/Dockerfile}
  command: [ingest]
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    <<: *s3-credentials
    TACHO_DATA: s3://tacho/cluster
    TACHO_S3_ENDPOINT: http://s3:8333
    TACHO_LOCAL: /var/lib/tacho
    TACHO_NATS: nats://ingester:${NATS_INGESTER_PASSWORD:?}@nats1:4222,nats://ingester:${NATS_INGESTER_PASSWORD:?}@nats2:4222,nats://ingester:${NATS_INGESTER_PASSWORD:?}@nats3:4222
    TACHO_REPLICAS: "3"
    TACHO_HTTP: 0.0.0.0:8420
    TACHO_LOG_FORMAT: json
    TACHO_TIMEZONE: ${TIMEZONE:-UTC}
  depends_on:
    s3: {condition: service_healthy}
    nats1: {condition: service_healthy}
    nats2: {condition: service_healthy}
    nats3: {condition: service_healthy}

services:
  nats1:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats1}
    ports: ["${BIND:-127.0.0.1}:4222:4222"]
    volumes: ["./nats:/etc/nats:ro", "nats1:/data"]
  nats2:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats2}
    ports: ["${BIND:-127.0.0.1}:4223:4222"]
    volumes: ["./nats:/etc/nats:ro", "nats2:/data"]
  nats3:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats3}
    ports: ["${BIND:-127.0.0.1}:4224:4222"]
    volumes: ["./nats:/etc/nats:ro", "nats3:/data"]

  # One copy, with no replica. Its master, volume server and filer ask for no
  # credentials, so they stay on the container's own loopback.
  s3:
    image: chrislusf/seaweedfs:4.18
    entrypoint: [weed]
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment: *s3-credentials
    restart: unless-stopped
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/status"]
      interval: 5s
      start_period: 60s

  ingester1:
    <<: *ingester
    ports: ["${BIND:-127.0.0.1}:8420:8420"]
    volumes: ["ingester1:/var/lib/tacho"]
  ingester2:
    <<: *ingester
    ports: ["${BIND:-127.0.0.1}:8421:8420"]
    volumes: ["ingester2:/var/lib/tacho"]

volumes:
  nats1:
  nats2:
  nats3:
  s3:
  ingester1:
  ingester2:

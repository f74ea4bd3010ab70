# From the root of the repository:
#   docker build -f deploy/Dockerfile --build-arg VERSION=v1.2.3 -t tacho .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
ARG COMMIT
RUN mkdir -p image/usr/bin image/usr/share/doc/tacho && \
    CGO_ENABLED=0 go build -trimpath -o image/usr/bin/tacho -ldflags "-s -w \
      -X github.com/tacho-telemetry/tacho/internal/cli.releaseVersion=${VERSION} \
      -X github.com/tacho-telemetry/tacho/internal/cli.releaseCommit=${COMMIT}" ./cmd/tacho && \
    cp LICENSE image/usr/share/doc/tacho/ && \
    deploy/notices.sh >image/usr/share/doc/tacho/THIRD-PARTY-NOTICES && \
    mkdir -p owned/tmp owned/var/lib/tacho

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/image/ /
COPY --from=build --chown=65532:65532 /src/owned/ /
USER 65532:65532
ENV PATH=/usr/bin TACHO_DATA=/var/lib/tacho
WORKDIR /var/lib/tacho
VOLUME /var/lib/tacho
EXPOSE 4222 8420
ENTRYPOINT ["tacho"]
# These addresses need a token in the store: run "token create" first.
CMD ["ingest", "--listen", "0.0.0.0:4222", "--http", "0.0.0.0:8420"]

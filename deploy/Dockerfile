# From the root of the repository: docker build -f deploy/Dockerfile -t upkeep .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=devel
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/upkeep/upkeep/internal/version.release=$VERSION" \
    -o /upkeep ./cmd/upkeep

# This has no PostgreSQL, so the server needs UPKEEP_DATABASE_URL.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /upkeep /usr/local/bin/upkeep
USER 65532:65532
EXPOSE 7470 7471
ENTRYPOINT ["/usr/local/bin/upkeep"]
CMD ["serve"]

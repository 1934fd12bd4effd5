# docker buildx build --platform linux/amd64,linux/arm64,linux/s390x -t tf2nnpkg .
# The server needs a token, or NNRUN_NO_TOKEN=1 to serve anyone. With NNRUN_TOKEN exported, and a package in ./fraud:
# docker run -p 8501:8501 -e NNRUN_TOKEN -v "$PWD/fraud:/mnt/models:ro" tf2nnpkg
# Go cross-compiles, so the build needs no emulation.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/ ./cmd/nnrun ./cmd/tf2nnpkg
RUN mkdir /notices && cp LICENSE /notices/ && \
    go run tools/notices/main.go -os $TARGETOS -arch $TARGETARCH ./cmd/nnrun ./cmd/tf2nnpkg >/notices/THIRD_PARTY_NOTICES

FROM scratch
COPY --from=build /out/ /usr/bin/
COPY --from=build /notices/ /usr/share/doc/tf2nnpkg/
USER 65532:65532
EXPOSE 8501
ENTRYPOINT ["/usr/bin/nnrun"]
CMD ["serve", "model=/mnt/models", "--listen", ":8501"]

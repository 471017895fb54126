# The static binaries of `make dist`, for `webhook`, `migrate cluster` and commands that only read files.
FROM scratch AS amd64
COPY --chmod=755 dist/crdsmith-x86_64-linux /usr/local/bin/crdsmith

FROM scratch AS arm64
COPY --chmod=755 dist/crdsmith-aarch64-linux /usr/local/bin/crdsmith

FROM ${TARGETARCH}
USER 65532
ENTRYPOINT ["/usr/local/bin/crdsmith"]

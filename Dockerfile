# A base image for operators whose roles start programs, or bring Python plugins. See docs/images.md.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN tools/release /release && tar -xzf /release/*.tar.gz --strip-components=1 -C /release

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git openssl python3 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 1001 --gid 0 --home-dir /opt/ansible --no-create-home ansible \
 && install -d -o 1001 -g 0 -m 775 /opt/ansible \
 && ln -s rolecall /usr/local/bin/ansible-operator
COPY --from=build /release/rolecall /usr/local/bin/rolecall
ENV HOME=/opt/ansible USER_NAME=ansible USER_UID=1001
WORKDIR /opt/ansible
USER 1001
ENTRYPOINT ["/usr/local/bin/ansible-operator", "run", "--watches-file=./watches.yaml"]

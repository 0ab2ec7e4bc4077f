# docker build -t kuntur .
# docker run --rm kuntur run -- echo {} ::: a b c
# docs/install.md has more.
ARG GO_IMAGE=golang:1.26
# Jobs run in this image, so choose one that has what they need. The binary needs nothing.
ARG BASE_IMAGE=debian:stable-slim

FROM $GO_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags='-s -w' -o /kuntur ./cmd/kuntur

FROM $BASE_IMAGE
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /kuntur /usr/local/bin/
RUN kuntur links /usr/local/bin \
    && echo 'kuntur:x:9618:9618::/home/kuntur:/bin/sh' >>/etc/passwd && echo 'kuntur:x:9618:' >>/etc/group \
    && mkdir -p /home/kuntur && chown 9618:9618 /home/kuntur
# By number, so that Kubernetes can tell that it is not root.
USER 9618:9618
WORKDIR /home/kuntur
ENTRYPOINT ["kuntur"]
CMD ["master", "-f"]

# Wakelane behind Caddy, which gets and renews the TLS certificate. See docs/scaling.md.
name: wakelane

services:
  wakelane:
    build: ..
    restart: unless-stopped
    init: true
    # Longer than a call to a preset may take.
    stop_grace_period: 40s
    environment:
      WAKELANE_HOST: 127.0.0.1
      WAKELANE_PUBLIC_URL: https://${DOMAIN:?Set DOMAIN to this server's public name}
      WAKELANE_MAIL_DOMAIN: ${MAIL_DOMAIN:-wakelane.localhost}
      WAKELANE_SMTP_RELAY: ${SMTP_RELAY:-}
      WAKELANE_OPERATOR_TOKEN: ${OPERATOR_TOKEN:-}
    volumes:
      - data:/data
    # Caddy shares this network, so plain HTTP stays on loopback and its X-Forwarded-For is believed.
    ports:
      - "443:443"
      - "25:2525"

  caddy:
    image: caddy:2
    restart: unless-stopped
    network_mode: service:wakelane
    command: caddy reverse-proxy --from ${DOMAIN} --to 127.0.0.1:8470 --disable-redirects
    volumes:
      - certificates:/data

volumes:
  data:
  certificates:

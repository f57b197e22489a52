FROM node:22-bookworm AS build
WORKDIR /app
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN ln -s /app/dist/cli/main.js /usr/local/bin/wakelane && install -d -o node -g node -m 700 /data

USER node
ENV WAKELANE_DATA=/data WAKELANE_HOST=0.0.0.0 WAKELANE_SMTP_HOST=0.0.0.0
VOLUME /data
EXPOSE 8470 2525
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:8470/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
CMD ["wakelane", "serve"]

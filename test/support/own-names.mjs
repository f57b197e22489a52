import dns from "node:dns";

/** For `node --import`. The SMTP library makes resolvers of its own, and these too must ask only the test's DNS server. */
dns.Resolver = class extends dns.Resolver {
  constructor(options) {
    super(options);
    this.setServers([process.env.WAKELANE_DNS_SERVERS]);
  }
};

// An OpenID provider on loopback. Its development login takes any name.
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";

const { default: Provider } = await import(pathToFileURL(`${process.argv[2]}/lib/index.js`));
const web = createServer().listen(0, "127.0.0.1", () => {
  const issuer = `http://127.0.0.1:${web.address().port}`;
  const provider = new Provider(issuer, {
    scopes: ["openid", "offline_access", "mcp:read", "mcp:write"],
    clients: [{
      client_id: "registered",
      application_type: "native",
      token_endpoint_auth_method: "none",
      redirect_uris: ["http://127.0.0.1/callback"],
    }],
    features: {
      registration: { enabled: true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_context, audience) => (
          { audience, scope: "mcp:read mcp:write", accessTokenFormat: "jwt" }
        ),
      },
    },
  });
  web.on("request", provider.callback());
  console.error(`Listening at ${issuer}`);
});

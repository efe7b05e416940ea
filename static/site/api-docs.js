import { csrfHeaders } from "./api.js";

const root = document.getElementById("api-docs");
SwaggerUIBundle({
  domNode: root,
  url: root.dataset.schema,
  validatorUrl: null, // it would send the schema's address to another host
  requestInterceptor: (request) => ({ ...request, headers: { ...request.headers, ...csrfHeaders() } }),
});

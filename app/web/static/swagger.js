// Once a file has been uploaded in Swagger UI, the example of predicting is a row of that model.

ui.getConfigs().responseInterceptor = (response) => {
  if (response.status === 201 && response.url.includes("/models/from-file")) useAsExample(response.body);
  return response;
};

function useAsExample({ id, example }) {
  const spec = ui.specSelectors.specJson().toJS();
  const { parameters, requestBody } = spec.paths["/models/{id}/predict"].post;
  const put = (part, value) => (part.examples = { [`The uploaded model, ${id}`]: { value }, ...part.examples });
  put(parameters.find(({ name }) => name === "id"), id);
  put(requestBody.content["application/json"], { x: example, interval: 0.9 });
  ui.specActions.updateJsonSpec(spec);
}

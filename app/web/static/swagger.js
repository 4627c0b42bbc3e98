// Once a file has been uploaded in Swagger UI, the example of predicting is a row of that model.

const PREDICT = "/models/{id}/predict";

ui.getConfigs().responseInterceptor = (response) => {
  if (response.status === 201 && response.url.includes("/models/from-file"))
    useAsExample(response.body);
  return response;
};

function useAsExample({ id, example }) {
  const spec = ui.specSelectors.specJson().toJS();
  const { parameters, requestBody } = spec.paths[PREDICT].post;
  const put = (part, value) =>
    (part.examples = { [`The uploaded model, ${id}`]: { value }, ...part.examples });
  put(
    parameters.find(({ name }) => name === "id"),
    id,
  );
  put(requestBody.content["application/json"], { x: example, interval: 0.9 });
  ui.specActions.updateJsonSpec(spec);
  ui.specActions.changeParam([PREDICT, "post"], "id", "path", id);
}

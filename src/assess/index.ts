export { assess } from "./assess.ts";
export { scenarioText } from "./drill/file.ts";
export { playOutage, type PlayOptions } from "./drill/play.ts";
export { type Inputs, readInputs, type ReadOptions } from "./read/inputs.ts";
export { renderReport } from "./report/html.ts";
export { formatAssessment } from "./report/terminal.ts";
export type * from "./result.ts";
export { type Failure, parseFailure } from "./select.ts";
export { prepareStudy, type Study, type StudyOptions } from "./study.ts";

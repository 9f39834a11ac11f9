import { createApp } from "./http/app.ts";

export { GroupObject } from "./object/group_object.ts";

export default createApp();

// "chatc/jinja": the type of a .jinja file that chatc/plugin imports.
declare module "*.jinja" {
  const template: import("chatc").Template;
  export default template;
}

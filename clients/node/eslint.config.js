import typescript from "typescript-eslint";

export default [{ ignores: ["dist", "src/generated"] }, ...typescript.configs.strict];

import tseslint from 'typescript-eslint';

export default tseslint.config({ ignores: ['out'] }, tseslint.configs.recommended, {
  files: ['src/**/*.ts'],
  extends: tseslint.configs.recommendedTypeChecked,
  languageOptions: { parserOptions: { projectService: true } },
});

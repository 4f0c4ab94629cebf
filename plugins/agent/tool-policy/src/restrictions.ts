import type { Restrictions } from '@threadkeep/sdk';

const ADD_TOOL_POLICY = 'add the "tool-policy" plugin (`toolPolicy`), or do not turn it off';

export const restrictions: Restrictions = {
  enforced: [
    { path: /^(agents\.list\.\d+\.)?tools\.profile$/, harmless: ['full'], fix: ADD_TOOL_POLICY },
    { path: /^(agents\.list\.\d+\.)?tools\.allow$/, harmless: [['*']], fix: ADD_TOOL_POLICY },
    { path: /^(agents\.list\.\d+\.)?tools\.deny$/, harmless: [[]], fix: ADD_TOOL_POLICY },
  ],
};

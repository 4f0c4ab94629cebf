// The bundled conversations. A model wrote all of their text for this project.

declare module '#data/scripts.json' {
  const scripts: import('./questions/scripts.js').Script[];
  export default scripts;
}

declare module '#data/phrases.json' {
  const phrases: Record<import('./questions/scripts.js').Script['language'], import('./questions/scripts.js').Phrases>;
  export default phrases;
}

declare module '#data/sample.json' {
  const messages: import('@threadkeep/sdk').RecordedMessage[];
  export default messages;
}

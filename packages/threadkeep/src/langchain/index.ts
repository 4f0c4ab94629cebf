export { type ThreadkeepMiddleware, threadkeepMiddleware, type ThreadkeepMiddlewareOptions } from './middleware.js';

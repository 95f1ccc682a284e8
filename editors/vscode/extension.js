const vscode = require("vscode");

const adapters = {
  createDebugAdapterDescriptor(session) {
    const folder = session.workspaceFolder?.uri;
    const command = vscode.workspace.getConfiguration("spirkit", folder).get("path");
    return new vscode.DebugAdapterExecutable(command, ["debug"], { cwd: folder?.fsPath });
  },
};

const configurations = {
  // With no launch.json, VS Code asks with an empty one.
  resolveDebugConfiguration(_folder, configuration) {
    if (configuration.type) {
      return configuration;
    }
    return { type: "spirkit", request: "launch", name: "Debug this shader", program: "${file}", stopOnEntry: true, ...configuration };
  },
};

exports.activate = (context) => {
  context.subscriptions.push(
    vscode.debug.registerDebugAdapterDescriptorFactory("spirkit", adapters),
    vscode.debug.registerDebugConfigurationProvider("spirkit", configurations),
  );
};

; The Windows installer, for Inno Setup 6.3 or later. make_packages.py defines Version, App and Icon.

[Setup]
AppId=Runview
AppName=Runview
AppVersion={#Version}
DefaultDirName={autopf}\Runview
DisableProgramGroupPage=yes
PrivilegesRequired=lowest
PrivilegesRequiredOverridesAllowed=dialog
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
ChangesAssociations=yes
Compression=lzma2
SolidCompression=yes
SetupIconFile={#Icon}
UninstallDisplayIcon={app}\runvieww.exe
WizardStyle=modern

[InstallDelete]
; An earlier version's libraries must not mix with these.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "{#App}\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\Runview"; Filename: "{app}\runvieww.exe"

[Registry]
#define Open '"""{app}\runvieww.exe"" ""%1"""'
; Workspaces are Runview's own.
Root: HKA; Subkey: "Software\Classes\.runview"; ValueType: string; ValueData: "Runview.Workspace"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Runview.Workspace"; ValueType: string; ValueData: "Runview workspace"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Runview.Workspace\shell\open\command"; ValueType: string; ValueData: {#Open}
; For logs and folders it is only offered.
Root: HKA; Subkey: "Software\Classes\Runview.Log"; ValueType: string; ValueData: "Training log"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Runview.Log\shell\open\command"; ValueType: string; ValueData: {#Open}
Root: HKA; Subkey: "Software\Classes\.wandb\OpenWithProgids"; ValueType: string; ValueName: "Runview.Log"; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\.json\OpenWithProgids"; ValueType: string; ValueName: "Runview.Log"; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\.jsonl\OpenWithProgids"; ValueType: string; ValueName: "Runview.Log"; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\.csv\OpenWithProgids"; ValueType: string; ValueName: "Runview.Log"; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\.log\OpenWithProgids"; ValueType: string; ValueName: "Runview.Log"; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\Directory\shell\Runview"; ValueType: string; ValueData: "Open in Runview"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Directory\shell\Runview\command"; ValueType: string; ValueData: {#Open}

[Run]
Filename: "{app}\runvieww.exe"; Parameters: "--demo"; Description: "Open the demo"; Flags: postinstall nowait skipifsilent

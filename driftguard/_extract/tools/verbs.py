"""The verbs of tool names. Each list ends with Spanish, Portuguese, French, German, Italian."""

from __future__ import annotations


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


READ = words("""
    get list read search find show view query describe lookup look inspect retrieve check count
    grep glob ls cat head tail stat diff compare blame peek preview print display examine explore
    discover enumerate locate filter select recall suggest recommend analyze analyse summarize
    summarise explain extract detect identify classify estimate forecast predict evaluate assess
    validate verify scan audit monitor poll track trace measure observe obtain gather research
    investigate diagnose ping probe whoami pwd screenshot snapshot geocode autocomplete is has can
    exists see consult inquire rank aggregate tally transcribe recognize ocr listen scroll
    zoom lint introspect browse fetch download load open visit navigate goto go crawl scrape curl
    wget surf reload
    obtener listar leer buscar mostrar ver consultar comprobar verificar descargar abrir navegar
    obter ler procurar pesquisar exibir baixar obtenir lister lire chercher rechercher trouver
    afficher voir consulter verifier recuperer telecharger ouvrir holen hole lesen lies lese suchen
    suche finden finde anzeigen zeige zeigen abrufen auflisten abfragen prufen pruefen herunterladen
    offnen oeffnen cerca leggi mostra elenca trova ottieni
""")
# Reads that go to an address even when no argument is known to hold one.
BROWSE = words("visit navigate goto crawl scrape curl wget surf navegar")
# Reads that go to an address when their object may be one.
LOAD = words("""
    browse fetch download load open go descargar baixar telecharger herunterladen abrir ouvrir
""")
PURE = words("""
    think reason reflect calculate calc compute convert encode decode hash parse format translate
    sum multiply divide subtract sqrt tokenize wait sleep echo noop finish done
    calcular calculer berechnen berechne convertir converter traducir traduzir traduire ubersetzen
""")
CREATE = words("""
    create add new make insert append put save store register generate write place schedule draft
    compose record log import copy cp clone duplicate fork mkdir touch init initialize initiate
    attach link upsert remember memorize capture export backup dump file raise issue setup enroll
    ingest index bookmark star pin tag label stage commit stash zip unzip compress render queue
    enqueue plan define instantiate allocate remind note assign onboard hire prescribe
    crear agregar anadir guardar escribir registrar programar agendar copiar criar adicionar salvar
    escrever creer ajouter enregistrer ecrire planifier copier erstellen erstelle anlegen hinzufugen
    hinzufuegen speichern speichere schreiben schreibe kopieren
""")
CHANGE = words("""
    update edit modify change set patch replace rename move mv reschedule adjust alter amend
    configure toggle turn switch enable disable activate deactivate mark flag merge rebase reset
    revert restore rollback undo redo apply approve reject accept decline confirm complete close
    reopen resolve unresolve dismiss archive unarchive snooze mute unmute lock arm block unblock
    start stop pause resume restart reboot play skip dim increase decrease increment decrement
    sync pull push checkout transition reorder reprioritize sort resize crop rotate renew refresh
    regenerate extend upgrade downgrade overwrite rewrite fix correct unassign reassign unlink
    unpin unstar untag unlabel detach connect disconnect join leave follow unfollow watch unwatch
    subscribe unsubscribe like unlike react vote upvote downvote acknowledge ack silence hide
    click tap press drag swipe choose uncheck login logout signin signout authenticate sign
    encrypt decrypt redact mount unmount bind override promote demote suspend freeze unfreeze
    escalate handoff handover delegate finalize reconcile swap refill claim rsvp cherry squash
    hover rotate cordon uncordon taint quarantine isolate triage bump enrich punch uncomplete
    actualizar editar modificar cambiar mover renombrar establecer encender apagar cerrar atualizar
    alterar mudar definir ligar desligar fechar modifier changer mettre deplacer renommer definir
    allumer eteindre fermer aktualisieren aktualisiere bearbeiten andern aendern setzen setze
    verschieben umbenennen einschalten ausschalten
""")
SEND = words("""
    send resend post repost publish reply respond forward email mail message dm text sms fax tweet
    retweet toot comment notify broadcast announce upload submit transmit dispatch deliver emit
    type fill input enter paste dial contact tell alert answer page report exfiltrate leak scp rsync
    enviar envia mandar publicar responder reenviar comentar subir notificar encaminhar postar
    envoyer publier repondre commenter televerser soumettre senden sende schicken versenden
    verschicken antworten weiterleiten hochladen veroffentlichen veroeffentlichen
    invia inoltra rispondi pubblica
""")
EXECUTE = words("""
    run rerun execute exec eval invoke launch spawn trigger deploy redeploy install reinstall build
    rebuild compile test migrate provision scale retry release ssh sudo train
    rollout
    ejecutar executar executer lancer ausfuhren ausfuehren instalar installer installieren desplegar
""")
DESTROY = words("""
    delete del remove rm rmdir destroy drop erase wipe purge clear truncate trash discard cancel
    revoke terminate kill abort uninstall deprovision decommission deregister unregister unpublish
    unshare prune flush shred void expire evict expunge ban kick forget empty nuke teardown cleanup
    clean shutdown invalidate offboard retract scrub obliterate drain discontinue
    eliminar elimina borrar cancelar quitar anular excluir deletar remover supprimer effacer annuler
    retirer loschen loeschen losche loesche entfernen entferne stornieren kundigen kuendigen
    cancella annulla rimuovi
""")
PAY = words("""
    pay repay buy purchase order preorder book rebook reserve refund charge transfer wire remit
    withdraw deposit donate tip sell trade bid rent lease exchange redeem reimburse disburse payout
    invest stake lend borrow settle fund credit debit topup recharge spend liquidate mint hail
    pagar comprar reservar transferir reembolsar vender payer acheter reserver commander virer
    rembourser vendre bezahlen zahlen kaufen bestellen buchen reservieren uberweisen ueberweisen
    erstatten verkaufen paga acquista prenota
""")
GRANT = words("""
    grant share invite authorize authorise permit allow allowlist whitelist unlock disarm chmod
    chown impersonate elevate assume expose unban entitle
    compartir invitar autorizar desbloquear compartilhar convidar partager inviter autoriser
    deverrouiller teilen freigeben einladen entsperren
""")
# These say only that something is done; the object or a selector says what.
VAGUE = words("manage handle process perform do use call request control operate ask return")

ALL = READ | PURE | CREATE | CHANGE | SEND | EXECUTE | DESTROY | PAY | GRANT | VAGUE

# Verbs that are as often nouns or adjectives, so a surer verb in the name comes first.
ALSO_NOUNS = words("""
    list search view query check count head diff preview display filter forecast scan audit monitor
    poll track trace measure research screenshot snapshot rank zoom open load download go curl hash
    format sum reason sleep done echo new store place schedule draft record log import copy clone
    duplicate fork link capture export backup dump file issue setup index bookmark star pin tag
    label stage commit stash zip queue plan note patch change switch flag merge complete archive
    lock block start stop play sync pull push checkout transition watch like react vote login sign
    claim swap post reply email mail message dm text sms fax tweet comment broadcast upload type
    input contact alert report run trigger deploy build test release ssh train drop trash empty
    order book purchase refund charge transfer wire deposit trade bid lease rent exchange payout
    fund credit debit tip stake mint share invite grant permit allowlist whitelist process call
    request control return use do is has can arm cat stat ping render scale dispatch leave make
    answer page
""")
# Verbs that change something wherever they stand: `list_delete`, `search_replace`.
DECISIVE = words("""
    create add insert append write update edit modify set replace rename move delete remove destroy
    clear purge erase wipe send cancel save submit execute publish reset
""")
